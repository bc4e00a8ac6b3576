"""Stop an untrusted pickle from running anything but known model classes, or writing files.

Python raises an audit event for each name that any unpickler looks up. So this also covers the
files that gensim, joblib and tomotopy open themselves.

Each allowed name is a model, a part of a model or a container. No allowed name may evaluate text,
look up an attribute by name or read a path, which rules out ``getattr`` and gensim's ``MmCorpus``.
"""

import contextlib
import contextvars
import functools
import importlib
import os
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from tmr2._base.errors import InputError

_BUILT_IN = "object set frozenset list dict tuple int float complex bool str bytearray slice"
_NUMBERS = (
    "int8 int16 int32 int64 intc longlong uint8 uint16 uint32 uint64 uintc ulonglong "
    "float16 float32 float64 longdouble complex64 complex128"
)
_SPARSE = {
    f"scipy.sparse.{prefix}{form}": f"{form}_matrix {form}_array"
    for form in ("csr", "csc", "coo", "dia")
    for prefix in ("_", "")
}

# The allowed names, by module. Some have a second name in Python 2 or in an older release.
_NAMES = {
    # Python
    "builtins": f"{_BUILT_IN} range",
    "__builtin__": f"{_BUILT_IN} xrange long unicode",
    "copyreg": "_reconstructor",
    "copy_reg": "_reconstructor",
    "_codecs": "encode",
    "collections": "Counter defaultdict OrderedDict",
    "datetime": "date datetime timedelta timezone",
    "functools": "partial",
    "re": "_compile",
    "zlib": "adler32",
    # Arrays
    "numpy": f"ndarray dtype bool bool_ {_NUMBERS}",
    "numpy._core.multiarray": "_reconstruct scalar",
    "numpy.core.multiarray": "_reconstruct scalar",
    "numpy._core.numeric": "_frombuffer",
    "numpy.core.numeric": "_frombuffer",
    "numpy.ma": "MaskedArray",
    "numpy.ma.core": "MaskedArray _mareconstruct",
    "numpy.random": "__RandomState_ctor",
    "numpy.random._mt19937": "MT19937",
    "numpy.random._pcg64": "PCG64",
    "numpy.random._pickle": "__bit_generator_ctor __generator_ctor __randomstate_ctor",
    "numpy.random.bit_generator": "SeedSequence __pyx_unpickle_SeedSequence",
    **_SPARSE,
    "joblib.numpy_pickle": "NumpyArrayWrapper",
    "pandas._libs.tslibs.timestamps": "_unpickle_timestamp",
    # gensim
    "gensim.corpora.dictionary": "Dictionary",
    "gensim.corpora.hashdictionary": "HashDictionary",
    "gensim.interfaces": "TransformedCorpus",
    "gensim.matutils": "Dense2Corpus Sparse2Corpus unitvec",
    "gensim.models.atmodel": "AuthorTopicModel AuthorTopicState",
    "gensim.models.callbacks": "CoherenceMetric ConvergenceMetric DiffMetric PerplexityMetric",
    "gensim.models.ensemblelda": "CBDBSCAN Cluster EnsembleLda Topic mass_masking rank_masking",
    "gensim.models.hdpmodel": "HdpModel",
    "gensim.models.ldamodel": "LdaModel LdaState",
    "gensim.models.ldamulticore": "LdaMulticore",
    "gensim.models.ldaseqmodel": "LdaSeqModel sslm",
    "gensim.models.logentropy_model": "LogEntropyModel",
    "gensim.models.lsimodel": "LsiModel Projection",
    "gensim.models.nmf": "Nmf",
    "gensim.models.tfidfmodel": (
        "TfidfModel df2idf smartirs_normalize smartirs_wglobal smartirs_wlocal"
    ),
    # allowed only to report that gensim 4 dropped it.
    "gensim.models.wrappers.ldamallet": "LdaMallet",
    "gensim.utils": "FakeDict identity",
    # scikit-learn
    "sklearn.cluster._agglomerative": "AgglomerativeClustering",
    "sklearn.cluster._dbscan": "DBSCAN",
    "sklearn.cluster._hdbscan.hdbscan": "HDBSCAN",
    "sklearn.cluster._kmeans": "KMeans MiniBatchKMeans",
    "sklearn.cluster._spectral": "SpectralClustering",
    "sklearn.compose._column_transformer": "ColumnTransformer",
    "sklearn.decomposition._incremental_pca": "IncrementalPCA",
    "sklearn.decomposition._lda": "LatentDirichletAllocation",
    "sklearn.decomposition._nmf": "MiniBatchNMF NMF",
    "sklearn.decomposition._pca": "PCA",
    "sklearn.decomposition._truncated_svd": "TruncatedSVD",
    "sklearn.feature_extraction.text": "CountVectorizer TfidfTransformer TfidfVectorizer",
    "sklearn.frozen._frozen": "FrozenEstimator",
    "sklearn.linear_model._logistic": "LogisticRegression",
    "sklearn.metrics._dist_metrics": "EuclideanDistance EuclideanDistance64 newObj",
    "sklearn.metrics._scorer": "_PassthroughScorer",
    "sklearn.model_selection._search": "GridSearchCV RandomizedSearchCV",
    "sklearn.model_selection._search_successive_halving": (
        "HalvingGridSearchCV HalvingRandomSearchCV"
    ),
    "sklearn.model_selection._split": "GroupKFold KFold ShuffleSplit StratifiedKFold",
    "sklearn.neighbors._kd_tree": "KDTree newObj",
    "sklearn.pipeline": "Pipeline",
    "sklearn.preprocessing._data": "Normalizer",
    "sklearn.preprocessing._function_transformer": "FunctionTransformer",
    # BERTopic, without the compiled code of UMAP and of an embedding model
    "bertopic._bertopic": "BERTopic TopicMapper",
    "bertopic.backend._base": "BaseEmbedder",
    "bertopic.cluster._base": "BaseCluster",
    "bertopic.dimensionality._base": "BaseDimensionalityReduction",
    "bertopic.vectorizers._ctfidf": "ClassTfidfTransformer",
    "bertopic.vectorizers._online_cv": "OnlineCountVectorizer",
    "hdbscan.dist_metrics": "EuclideanDistance newObj",
    "hdbscan.hdbscan_": "HDBSCAN",
    "hdbscan.prediction": "PredictionData",
    "joblib.memory": "Memory",
    # The other toolkits
    "lda.lda": "LDA",
    "tomotopy": "TermWeight",
    "tomotopy.utils": "Corpus Corpus._VocabDict SimpleTokenizer",
    "topica.anchor": "AnchorLDA",
    # Our own
    "tmr2": "_public_class Fit Improvement Score heldout_score predictive_score score",
    "tmr2._heldout": "heldout_score",
    "tmr2.adapters.gensim": "R2Callback",
    "tmr2.adapters.sklearn": "heldout_scorer predictive_scorer",
    "tmr2.io": "RModel",
}
KNOWN_NAMES = frozenset(
    (module, name) for module, names in _NAMES.items() for name in names.split()
)

_EVENTS = {"pickle.find_class", "open", "os.mkdir", "os.remove", "os.rename", "os.rmdir"}
_WRITING = os.O_WRONLY | os.O_RDWR

# While an untrusted file is loading, this lists the names that were blocked.
_stopped: contextvars.ContextVar[list[str] | None] = contextvars.ContextVar("stopped", default=None)


@contextlib.contextmanager
def only_known_names(path: Path) -> Iterator[None]:
    _install()
    stopped: list[str] = []
    try:
        with _watching(stopped):
            yield
    finally:
        if stopped:  # even if the toolkit caught the error, as gensim does
            raise InputError(
                f"{path}: names {stopped[0][:200]}, which tmr2 does not recognise as part of a "
                "model. Loading the file could run that code. If you trust the file, pass --trust."
            ) from None


@functools.cache
def _install() -> None:
    sys.addaudithook(_check)  # a hook cannot be removed


@contextlib.contextmanager
def _watching(stopped: list[str] | None) -> Iterator[None]:
    token = _stopped.set(stopped)
    try:
        yield
    finally:
        _stopped.reset(token)


def _check(event: str, arguments: tuple[Any, ...]) -> None:
    if event not in _EVENTS or (stopped := _stopped.get()) is None:
        return
    if event != "pickle.find_class":
        # Some allowed classes write files when they are called, such as joblib's Memory.
        if event != "open" or (arguments[2] & _WRITING and not isinstance(arguments[0], int)):
            raise PermissionError("loading it would write files. If you trust it, pass --trust")
        return
    module, name = arguments
    if (module, name) not in KNOWN_NAMES:
        stopped.append(f"{module}.{name}")
        raise PermissionError(stopped[-1])
    # A package may unpickle its own files during import, as Numba does with its cache.
    with _watching(None), contextlib.suppress(ImportError):
        importlib.import_module(module)
