"""The adapter for scikit-learn's topic models and pipelines, and scorers for model selection."""

from tmr2._api.scores import heldout_score as _heldout_score
from tmr2._api.scores import score_on_all_words as _score_on_all_words
from tmr2._base.errors import extra as _extra

with _extra("sklearn"):
    from tmr2.adapters.sklearn._models import ADAPTER as _ADAPTER  # noqa: F401
    from tmr2.adapters.sklearn._models import options_in_search as _options
    from tmr2.adapters.sklearn._terms import all_words as _all_words

__all__ = ["heldout_scorer", "predictive_scorer"]


def heldout_scorer(estimator: object, X: object, y: object = None) -> float:
    """Return held-out R² as the ``scoring`` of ``GridSearchCV`` or ``cross_val_score``.

    Each candidate is scored on its own terms, so this cannot compare vocabularies.

    Parameters
    ----------
    estimator : object
        A fitted ``LatentDirichletAllocation`` or ``NMF``, or a pipeline that has one.
    X : object
        The test documents, in the form that the estimator takes.
    y : object, optional
        Ignored.

    Returns
    -------
    float
        Held-out R².

    Examples
    --------
    >>> import tmr2
    >>> from sklearn.model_selection import GridSearchCV
    >>> from sklearn.decomposition import NMF
    >>> counts = tmr2.simulate(n_documents=150, n_terms=300, n_topics=4, alpha=0.1, seed=0).counts
    >>> scorer = tmr2.adapters.sklearn.heldout_scorer
    >>> model = NMF(max_iter=1000, random_state=0)
    >>> GridSearchCV(model, {"n_components": [2, 4]}, scoring=scorer, cv=2).fit(counts).best_params_
    {'n_components': 4}
    """
    return _heldout_score(estimator, X, progress=False, model_options=_options(estimator)).r2


def predictive_scorer(estimator: object, X: object, y: object = None) -> float:
    """Return predictive R² as the ``scoring`` of ``GridSearchCV`` or ``cross_val_score``.

    A pipeline is scored on every word of the texts, so that candidates with different vocabularies
    can be compared. If a candidate lacks a word, the baseline predicts that word.

    Parameters
    ----------
    estimator : object
        A fitted ``LatentDirichletAllocation`` or ``NMF``, or a pipeline that has one.
    X : object
        The test documents, in the form that the estimator takes.
    y : object, optional
        Ignored.

    Returns
    -------
    float
        Predictive R².

    Examples
    --------
    >>> import tmr2
    >>> from sklearn.model_selection import GridSearchCV
    >>> from sklearn.decomposition import NMF
    >>> counts = tmr2.simulate(n_documents=150, n_terms=300, n_topics=4, alpha=0.1, seed=0).counts
    >>> scorer = tmr2.adapters.sklearn.predictive_scorer
    >>> model = NMF(max_iter=1000, random_state=0)
    >>> GridSearchCV(model, {"n_components": [2, 4]}, scoring=scorer, cv=2).fit(counts).best_params_
    {'n_components': 4}
    """
    return _score_on_all_words(estimator, X, _options(estimator), _all_words).r2
