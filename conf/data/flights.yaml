# Flight delays: nycflights13, or Kaggle's 2015 flights.csv by data.path.
_target_: leakbench.data.flights.flights
_split_: split.test_size=0.25
rows: 58191
categories: true
