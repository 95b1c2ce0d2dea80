"""The folds that the estimators and the benchmark both use."""

from sklearn import model_selection

# By whether there are classes, and whether there are groups.
SPLITTERS = {
    (False, False): model_selection.KFold,
    (False, True): model_selection.GroupKFold,
    (True, False): model_selection.StratifiedKFold,
    (True, True): model_selection.StratifiedGroupKFold,
}
