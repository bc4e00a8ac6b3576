"""scikit-learn's topic models, bare or in pipelines and searches, and scorers for searches."""

from tmr2._api.scores import heldout_score as _heldout_score
from tmr2._api.scores import score_on_all_words as _score_on_all_words
from tmr2._base.errors import extra as _extra

with _extra("sklearn"):
    from tmr2.adapters.sklearn._models import ADAPTER as _ADAPTER  # noqa: F401
    from tmr2.adapters.sklearn._terms import all_words as _all_words

__all__ = ["heldout_scorer", "predictive_scorer"]


def heldout_scorer(estimator: object, X: object, y: object = None) -> float:
    """Held-out R², for ``scoring=`` of ``GridSearchCV`` or ``cross_val_score``."""
    return _heldout_score(estimator, X, progress=False).r2


def predictive_scorer(estimator: object, X: object, y: object = None) -> float:
    """Predictive R², for ``scoring=`` of ``GridSearchCV`` or ``cross_val_score``.

    A pipeline is scored on every word of the texts, so that candidates with different vocabularies
    can be compared. A word that one lacks counts as a model with no topics predicts it.
    """
    return _score_on_all_words(estimator, X, _all_words).r2
