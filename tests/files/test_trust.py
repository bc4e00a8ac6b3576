"""The command line opens a pickle only if it names nothing but the parts of models."""

import functools
import gzip
import os
import pickle
import pkgutil
from pathlib import Path

import joblib
import numpy as np
import pytest
import sklearn
import tomotopy
from gensim.models import HdpModel
from sklearn.feature_extraction.text import CountVectorizer

import lee
import storing
import tmr2
import zoo
from tmr2._cli import main
from tmr2._cli.saved_models import load_model
from tmr2._cli.trust import KNOWN_NAMES


class MakesAFolder:
    def __reduce__(self):
        return os.mkdir, (str(Path("ran").resolve()),)


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    np.save("counts.npy", lee.COUNTS)


def in_gensims_state():
    zoo.specimen("gensim-LdaModel").model.save("model")
    Path("model.state").write_bytes(pickle.dumps(MakesAFolder()))


def in_tomotopys_arguments():
    model = zoo.specimen("tomotopy-LDA").model.copy()
    model.init_params = {"seed": MakesAFolder()}
    model.save("model")


def as_the_weighting():
    joblib.dump(zoo.specimen("sklearn-NMF").model, "model")
    joblib.dump(MakesAFolder(), "weights")
    return ["--tfidf", "weights"]


HIDING_PLACES = {
    "a pickle": lambda: Path("model").write_bytes(pickle.dumps(MakesAFolder())),
    "protocol 0": lambda: Path("model").write_bytes(pickle.dumps(MakesAFolder(), 0)),
    "gzip": lambda: Path("model").write_bytes(gzip.compress(pickle.dumps([MakesAFolder()]))),
    "joblib's array": lambda: joblib.dump(np.array([MakesAFolder()]), "model", compress=3),
    "gensim's state": in_gensims_state,
    "tomotopy": in_tomotopys_arguments,
    "--tfidf": as_the_weighting,
}


@pytest.mark.parametrize("place", HIDING_PLACES)
def test_an_unknown_name_runs_only_with_trust(place, capsys):
    more = HIDING_PLACES[place]()
    arguments = ["score", "model", "counts.npy", *(more if place == "--tfidf" else [])]
    assert main(arguments) == 1
    said = capsys.readouterr().err
    assert f"names {os.mkdir.__module__}.mkdir" in said
    assert "--trust" in said
    assert not Path("ran").exists()
    main([*arguments, "--trust"])
    assert Path("ran").is_dir()


def test_other_unpickling_goes_on_afterwards():
    Path("model").write_bytes(pickle.dumps(MakesAFolder()))
    with pytest.raises(tmr2.InputError):
        load_model(Path("model"), is_trusted=False)
    assert pickle.loads(pickle.dumps(Path)) is Path


def ways_to_save(name, model):
    if name.startswith(("gensim", "tomotopy", "bertopic")):
        yield model.save
    if not name.startswith(("tomotopy", "topica")) or name == "topica-AnchorLDA":
        yield lambda path: joblib.dump(model, path)
        yield lambda path: Path(path).write_bytes(pickle.dumps(model, 2))
        yield lambda path: Path(path).write_bytes(pickle.dumps(model, 5))


@pytest.mark.slow
@pytest.mark.parametrize(
    "name", [n for n in zoo.BUILDERS if not n.startswith("topica")] + ["topica-AnchorLDA"]
)
def test_every_model_that_is_saved_as_a_pickle_opens(name):
    model, has_own_function = zoo.specimen(name).model, name == "sklearn-long-pipeline"
    for save in ways_to_save(name, model):
        save("model")
        if has_own_function:
            with pytest.raises(tmr2.InputError, match=r"names zoo\.sklearn_models\.lower"):
                load_model(Path("model"), is_trusted=False)
        assert type(load_model(Path("model"), is_trusted=has_own_function)) is type(model)


def test_a_tomotopy_model_that_was_given_a_corpus():
    corpus = tomotopy.utils.Corpus()
    corpus.add_doc(["a", "b"])
    model = tomotopy.LDAModel(corpus=corpus, tw=tomotopy.TermWeight.IDF)
    model.train(1, workers=1)
    model.save("model")
    assert len(load_model(Path("model"), is_trusted=False).docs) == 1


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.InconsistentVersionWarning")
@pytest.mark.skipif(np.__version__.startswith("1."), reason="NumPy 2 stored them")
@pytest.mark.parametrize("name", ["fit", "search", "gensim-callback", "r-model"])
def test_what_any_release_stored_opens(name):
    paths = list(storing.FOLDER.glob(f"*/{name}.pickle"))
    assert len({type(load_model(path, is_trusted=False)[0]) for path in paths}) == 1


def test_the_list_has_no_misspelt_name():
    installed = "gensim", "sklearn", "bertopic", "hdbscan", "lda", "tomotopy", "topica", "tmr2"
    former = "LdaMallet", "EuclideanDistance", *["FrozenEstimator"] * (sklearn.__version__ < "1.6")
    for module, name in KNOWN_NAMES:
        if module.partition(".")[0] in installed and name not in former:
            assert callable(pkgutil.resolve_name(f"{module}:{name}"))


@pytest.mark.parametrize("trust", [[], ["--trust"]])
def test_the_mallet_wrapper_of_gensim_3(trust, capsys):
    Path("model").write_bytes(b"\x80\x02cgensim.models.wrappers.ldamallet\nLdaMallet\n)\x81.")
    assert main(["score", "model", "counts.npy", *trust]) == 1
    assert "gensim 4 has dropped. For LdaMallet, score the state" in capsys.readouterr().err


def test_a_packed_model_is_held_to_its_checksum():
    content = bytearray(gzip.compress(pickle.dumps(zoo.specimen("sklearn-NMF").model), 0))
    content[len(content) // 2] ^= 1
    Path("model").write_bytes(content)
    with pytest.raises(tmr2.InputError, match="CRC"):
        load_model(Path("model"), is_trusted=False)


class Call:
    def __init__(self, *call):
        self.call = call

    def __reduce__(self):
        return self.call


@pytest.mark.parametrize(
    "call",
    [
        Call(joblib.Memory, ("made",)),
        Call(functools.partial(HdpModel, outputdir="."), (lee.BAGS[:5], lee.ID2WORD)),
    ],
    ids=["Memory", "HdpModel"],
)
def test_a_known_class_writes_nothing_without_trust(call, capsys):
    Path("model").write_bytes(pickle.dumps(call))
    assert main(["score", "model", "counts.npy"]) == 1
    assert "would write files. If you trust it, pass --trust" in capsys.readouterr().err
    assert sorted(os.listdir()) == ["counts.npy", "model"]


def test_every_number_type_opens():
    for code in np.typecodes["AllInteger"] + "efdg":
        joblib.dump(CountVectorizer(dtype=(kind := np.dtype(code).type)), "model")
        assert load_model(Path("model"), is_trusted=False).dtype == np.dtype(kind)
