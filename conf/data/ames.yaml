# House prices in Ames (De Cock, via modeldata): a regression.
defaults: [rdataset, _self_]
package: modeldata
item: ames
target: Sale_Price
