# The CatBoost paper's table 4: kinds of target statistic, by their log loss.
sweep: data=adult,insteval,movielens,lending_club model=catboost encoder.m=1 seed=range(0,5)
arms:
  ordered: encoder=ordered
  greedy: encoder=naive
  holdout: encoder=holdout
  leave-one-out: encoder=loo
  K-fold: encoder=kfold
  native: encoder=native
  ordered, cut: encoder=ordered_cut
  leave-one-out, cut: encoder=loo_cut
published:
  title: Validation log loss under CatBoost, and its change against ordered statistics
  relative_to: ordered
  at: data=adult,amazon
  for_reference: the paper tuned each model, and changed the statistic inside CatBoost 0.3
  figures:
    ordered: {valid_logloss: [0.270, 0.139]}
    greedy: {logloss_percent: [1.1, 40]}
    holdout: {logloss_percent: [2.1, 8.3]}
    leave-one-out: {logloss_percent: [5.5, 4.5]}
