"""scikit-learn's topic models, bare or in pipelines and searches, and scorers for searches."""

from tmr2._api.heldout import heldout_score as _heldout_score
from tmr2._api.predictive import predictive_score as _predictive_score
from tmr2._base.extras import extra as _extra

with _extra("sklearn"):
    from tmr2.adapters.sklearn._models import adapter_for as _adapter_for  # noqa: F401
    from tmr2.adapters.sklearn._models import describe as _describe  # noqa: F401

__all__ = ["heldout_scorer", "predictive_scorer"]


def heldout_scorer(estimator: object, X: object, y: object = None) -> float:
    """Held-out R², for ``scoring=`` of ``GridSearchCV`` or ``cross_val_score``."""
    return _heldout_score(estimator, X, progress=False).r2


def predictive_scorer(estimator: object, X: object, y: object = None) -> float:
    """Predictive R², for ``scoring=`` of ``GridSearchCV`` or ``cross_val_score``."""
    return _predictive_score(estimator, X, progress=False).r2
