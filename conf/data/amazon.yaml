# Amazon employee access, from OpenML: nine id columns.
defaults: [openml, _self_]
id: 4135
known_as: [target, ACTION]
