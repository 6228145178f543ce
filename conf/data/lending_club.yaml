# Lending Club loans (modeldata): is the loan good?
defaults: [rdataset, _self_]
package: modeldata
item: lending_club
target: Class
