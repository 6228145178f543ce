# What a sweep runs where no experiment or override says otherwise.
sweep: data=noise split=random encoder=naive model=identity seed=range(0,8)
