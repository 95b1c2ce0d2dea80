"""The source of an exported module's public functions, which bear the estimators' names."""

from .model import FittedModel

_SCORE = '''
def score(row, *, offset=None):
    """The {meaning}, plus any offset."""
    if offset is None:
        {without_offset}
    if not math.isfinite(offset):
        raise ValueError(f"offset must be a finite number, not {{offset!r}}.")
    return _SCORER(row)[0] + float(offset)
'''
_NEEDS_OFFSET = 'raise ValueError("This model was fitted with an offset: pass offset=, or 0.")'

_MEAN = '''
def predict(row, *, offset=None):
    """The expected value."""
    return score(row, offset=offset)
'''

_RATE = '''
def predict(row, exposure=1.0, *, offset=None):
    """The expected value, over this exposure."""
    if not 0 <= exposure < math.inf:
        raise ValueError(f"exposure cannot be negative, NaN or infinite, but is {exposure!r}.")
    return math.exp(score(row, offset=offset)) * float(exposure)
'''

_LOG_LOGISTIC = '''
def _log_logistic(log_odds):
    """The log of a probability, in a form that cannot overflow."""
    return min(log_odds, 0.0) - math.log1p(math.exp(-abs(log_odds)))
'''

_TWO_CLASSES = '''
def predict_proba(row, *, offset=None):
    """Each class's probability, as a dict."""
    log_odds = score(row, offset=offset)
    return {
        CLASSES[0]: math.exp(_log_logistic(-log_odds)),
        CLASSES[1]: math.exp(_log_logistic(log_odds)),
    }


def predict(row, *, offset=None):
    """The more probable class."""
    return CLASSES[1] if score(row, offset=offset) > 0 else CLASSES[0]
'''

_MORE_CLASSES = '''
def score(row):
    """Each class's {meaning}, as a dict."""
    return dict(zip(CLASSES, _SCORER(row)))


def predict_proba(row):
    """Each class's probability, as a dict."""
    logs = {log_shares}
    largest = max(logs)
    shares = [math.exp(each - largest) for each in logs]
    total = sum(shares)
    return {{label: share / total for label, share in zip(CLASSES, shares)}}


def predict(row):
    """The most probable class."""
    scores = score(row)
    return max(scores, key=scores.get)
'''
_SOFTMAX = _MORE_CLASSES.format(meaning="score before the softmax", log_shares="_SCORER(row)")
_AGAINST_THE_REST = _MORE_CLASSES.format(
    meaning="log-odds against the rest", log_shares="[_log_logistic(each) for each in _SCORER(row)]"
)

_SURVIVAL = '''
def score(row):
    """The log relative hazard of a row. A higher one means an earlier event."""
    return _SCORER(row)[0]


predict = score


def predict_survival(row, time):
    """The probability of having had no event up to and including this time."""
    if not 0 <= time <= FOLLOW_UP:
        raise ValueError(f"time must be between 0 and the follow-up, {FOLLOW_UP}, not {time!r}.")
    n_passed = bisect_left(BASELINE, (float(time), math.inf))
    hazard = BASELINE[n_passed - 1][1] if n_passed else 0.0
    return math.exp(-hazard * math.exp(score(row)))
'''


def public_functions(model: FittedModel) -> list[str]:
    def score(meaning: str) -> str:
        without_offset = _NEEDS_OFFSET if model.needs_offset else "return _SCORER(row)[0]"
        return _SCORE.format(meaning=meaning, without_offset=without_offset)

    if model.baseline is not None:
        return [_SURVIVAL]
    if len(model.outputs) > 1:
        return [_SOFTMAX] if model.loss.name == "softmax" else [_AGAINST_THE_REST, _LOG_LOGISTIC]
    if model.classes is not None:
        return [score("log-odds of the second class"), _TWO_CLASSES, _LOG_LOGISTIC]
    if model.loss.has_log_link:
        return [score("log of the mean" + " for one unit of exposure" * model.has_exposure), _RATE]
    return [score("expected value"), _MEAN]
