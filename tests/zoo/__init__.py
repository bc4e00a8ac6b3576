"""A real model of every supported class, each with a dense reading that uses no adapter."""

from functools import cache

from . import (
    bertopic_models,
    gensim_models,
    r_models,
    sklearn_models,
    tomotopy_models,
    topica_models,
)

BUILDERS = {
    **gensim_models.BUILDERS,
    **tomotopy_models.BUILDERS,
    **sklearn_models.BUILDERS,
    **bertopic_models.BUILDERS,
    **r_models.BUILDERS,
    **topica_models.BUILDERS,
}


@cache
def specimen(name):
    return BUILDERS[name]()
