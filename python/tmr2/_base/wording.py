"""The severity and the wording of every note, by its code.

A template is a format string for the note's values, with two additions:

- ``{n:#token}`` gives a number with its noun, such as "1 token" or "1,200 tokens".
- A keyword beside the template maps each possible value of a field to its phrase.

Codes and the names of values are public and must not change. The wording may change.
docs/findings.md explains every code.
"""

from collections.abc import Mapping
from typing import Literal, NamedTuple, TypeAlias

Severity: TypeAlias = Literal["info", "warning"]


class Wording(NamedTuple):
    severity: Severity
    template: str
    phrases: Mapping[str, Mapping[str, str]]


def _info(template: str, **phrases: Mapping[str, str]) -> Wording:
    return Wording("info", template, phrases)


def _warning(template: str, **phrases: Mapping[str, str]) -> Wording:
    return Wording("warning", template, phrases)


# Errors share these sentences with the notes.
HOW_TO_UNDO_WEIGHTS = (
    "Pass raw counts, and pass the fitted weighting, such as a TfidfModel or TfidfTransformer, as "
    "tfidf=. You can also pass gensim's tfidf[corpus], the whole scikit-learn pipeline, or "
    "Spark's PipelineModel([vectorizer, idf, lda]). If the model was trained on unweighted counts "
    "like these, pass tfidf=False."
)
HOW_TO_WEIGHT = (
    "Use the toolkit's own TF-IDF for weighting, or write an adapter for the class with "
    "tmr2.register."
)
HOW_TO_RESTORE_DICTIONARY = (
    "Set model.id2word to the original dictionary and count the corpus with that dictionary, or "
    "train the model again."
)
HOW_TO_JUDGE_UNSEEN = (
    "To evaluate the model on documents that it has not seen, call tmr2.diagnose(model, "
    "documents, predictive=True)."
)
HOW_TO_NAME_ENCODING = "name its encoding with encoding= or --encoding"
LOST_TOKENIZER = (
    "BERTopic does not save a custom tokenizer, preprocessor or analyzer. If this reloaded model "
    "had one, set it again, as in model.vectorizer_model.tokenizer = ..."
)
KNOWN_IF_RESPELT = (
    "would be known in lower case, without punctuation or after Unicode normalization (NFC)"
)

_FIGURES = {
    "poor-fit": _warning(
        "{finding} {kind}",
        finding={
            "no gain": "The model predicts no better than a model with no topics.",
            "negative": "R² is negative: the model does worse than the average document.",
            "below baseline": (
                "R² is below the baseline: the model does worse than a model with no topics."
            ),
        },
        kind={
            "stored": "The usual causes are reordered documents, topics or terms, or too little "
            "training.",
            "inferred": (
                "The usual causes are a dictionary that is not the model's, a transposed corpus, "
                "documents unlike the training documents, or too little training."
            ),
            "heldout": (
                "The model may overfit. The documents may also be too few, unlike the training "
                "documents, or counted with a dictionary that is not the model's."
            ),
            "predictive": (
                "The model may need more training. The documents may also be too few, unlike the "
                "training documents, or counted with a dictionary that is not the model's."
            ),
        },
    ),
    "undefined-r2": _warning(
        "R² is undefined, because {rows}.",
        rows={
            "documents": (
                "there is no variation to explain: there is only one document, or all documents "
                "are identical"
            ),
            "values": "all observed values are equal",
        },
    ),
    "undefined-mcfadden": _warning(
        "McFadden's R² is undefined: the corpus has fewer than two distinct terms."
    ),
    "zero-probability": _warning(
        "The model gives probability zero to {n_tokens:#observed word}, so the log-likelihood is "
        "-inf. Smooth phi, or rely on R², which is not affected."
    ),
    "negative-baseline": _info(
        "The baseline is negative, because the longest documents are unlike the others. The gain "
        "is measured from the baseline, so it is biased upward."
    ),
    "few-documents": _info(
        "There are only {n_documents} documents. If the model has not seen them, the small sample "
        "biases R² downward. predictive_score corrects for this."
    ),
    "narrow-interval": _info(
        "One document accounts for {share:.0%} of the variation, so the 95% bootstrap interval is "
        "probably too narrow."
    ),
    "capped-documents": _info(
        "The weight of {n_documents:#document} was capped, so that a very large document or a "
        "large set of duplicates cannot dominate the scores."
    ),
    "empty-documents": _info(
        "The corpus has {n_documents:#empty document}. Empty documents count in the result unless "
        "you pass drop_empty=True."
    ),
    "zero-theta": _info(
        "The topic shares (theta) are all zero for {n_documents:#document}, so the model predicts "
        "no words for them."
    ),
    "near-duplicate-topics": _info(
        "These topics are near-duplicates: {topics}. Each has a low partial R² because another "
        "can replace it. Fewer topics may be enough."
    ),
    "topics-by-group": _info(
        "Each group of documents has its own word probabilities (phi), so every topic is counted "
        "once per group."
    ),
    "absent-top-terms": _info(
        "c_v, c_npmi and u_mass ignore {n_terms:#top term} not found in the texts."
    ),
    "mostly-absent-top-terms": _warning(
        "Most of the top terms do not occur in the texts, so coherence is based on the few that "
        "do. Check that the terms and the texts have the same letter case, stemming and phrases."
    ),
    "only-known-words": _info(
        "The search for new subjects could use only the words that the model knows. To include "
        "other words, pass texts or token lists."
    ),
    "periods-as-given": _info(
        "The period labels cannot be sorted by time, so tmr2 assumed that the corpus runs from "
        "the earliest period to the latest."
    ),
    "without-period": _info("tmr2 ignored {n_documents:#document} without a period."),
    "partly-labelled": _info("{n_labelled:,} of the {n_documents:,} documents have a label."),
    "few-labels": _warning(
        "Label agreement ignores a set of documents in which too few have a label. Label more "
        "documents, or use fewer folds."
    ),
    "single-documents": _warning(
        "Every group has only one document, so the groups cannot be compared. Check that you "
        "passed group labels and not document ids."
    ),
    "unused-topics": _warning(
        "No document uses the topics at {places}, so they were left out. pyLDAvis numbers the "
        "remaining topics from 1, without gaps."
    ),
}

_TERMS = {
    "unknown-tokens": _info(
        "tmr2 ignored {n_tokens:#token} ({share:.1%} of all tokens) that the model does not know."
    ),
    "removed-tokens": _info(
        "tmr2 ignored {n_tokens:#token} that the model's preprocessing removes from its vocabulary."
    ),
    "uncommon-tokens": _info(
        "tmr2 ignored {n_tokens:#token} that another model in the comparison does not know."
    ),
    "phrase-tokens": _info(
        "tmr2 ignored {n_tokens:#token} of phrases (n-grams), because a phrase reveals the words "
        "in it."
    ),
    "respelt-tokens": _warning(
        "tmr2 ignored {n_tokens:#unknown token} that "
        + KNOWN_IF_RESPELT
        + ". Preprocess the documents as you did for training."
    ),
    "mostly-unknown": _warning(
        "{share:.0%} of the tokens are unknown to the model, so the result describes only the "
        "remaining tokens. Check that the documents were preprocessed as for training, with the "
        "same language, stemming and stop words."
    ),
    "erased-words": _warning(
        'With language="english", BERTopic deletes every letter other than A to Z before it '
        "counts words. That removed {share:.0%} of the words. Fit the model with "
        'language="multilingual".'
    ),
    "absent-columns": _info("{n_terms:#term} of the model had no column in {table}."),
    "cut-columns": _warning(
        "Some of the model's terms have no column in the corpus, so tmr2 counted them as zero. "
        "They hold {share:.0%} of the model's probability. If their columns were removed, count "
        "the documents again with the model's whole vocabulary."
    ),
    "respelt-columns": _info(
        "Some columns of {table} were matched with terms that differ from them in letter case or "
        "Unicode form."
    ),
    "misspelt-column": _warning(
        "The column {column!a} of {table} was ignored as unknown, but the model has the term "
        "{term!a}. If they are the same term, spell them identically."
    ),
}

_PAIRING = {
    "paired-by-position": _info(
        "{reason}",
        reason={
            "no labels": "{labelled} have labels and {bare} have none, so they were paired by "
            "position.",
            "no vocabulary": (
                "The corpus has column labels but the model has no vocabulary, so columns and "
                "terms were paired by position."
            ),
            "no index": (
                "The corpus has no index, so {argument} was paired with the documents by position."
            ),
            "unknown labels": (
                "The model does not know the labels of the documents, so they were paired with "
                "its training documents by position."
            ),
            "no names": (
                "The counts do not have MALLET's document names, so the documents were paired by "
                "position."
            ),
        },
    ),
    "paired-by-fit": _info("{doubt}. They were paired by {way}, which fits the counts better."),
    "doubtful-pairing": _warning(
        "{doubt}, so they were paired by position. To pair them by number, sort them."
    ),
    "id-column": _info("The column {column} of {table} was used as the row labels."),
    "text-column": _info("The documents were read from the column {column!r}."),
    "similar-labels": _warning(
        "The {argument} {first} and {second} differ only in case, spacing or punctuation, and "
        "were treated as different. If they are the same, spell them identically."
    ),
    "other-documents": _warning(
        "The corpus has as many documents as the training corpus, but its words differ from those "
        "that the model recorded. It may be reordered, or preprocessed differently. {theta}",
        theta={
            "stored": (
                "The stored topic shares (theta) were used as requested, but they may belong to "
                "other documents."
            ),
            "inferred": (
                'The topic shares (theta) were inferred. Pass documents="new" to infer them '
                "without this warning."
            ),
        },
    ),
    "seen-documents": _warning(
        "{n_seen:,} of these {n_documents:,} documents are among the model's training documents. "
        "Unless such repeats are normal in your data, the score is biased upward."
    ),
}

_WEIGHTS = {
    "fractional-counts": _warning(
        "The counts are not integers, so they may be TF-IDF weights. They were scored as given, "
        "but topic models predict counts, so pass raw counts. If the model was trained on these "
        'weights, also divide phi by the idf, and pass normalize="factors".'
    ),
    "fractions-as-given": _info("The counts are not integers, and were scored as given."),
    "weights-undone": _info(
        "The term weighting (such as TF-IDF) was undone, so the model is scored on raw counts."
    ),
    "nonlinear-weights": _info(
        "The model was fitted to binary, logarithmic or truncated counts. Like every model, it is "
        "scored on raw counts, so it underpredicts repeated words."
    ),
    "maybe-weighted": _warning(
        "Either the model's training documents were unlike these, or they were weighted, for "
        "example by TF-IDF. tmr2 must undo such weights. " + HOW_TO_UNDO_WEIGHTS
    ),
    "maybe-unweighted": _warning(
        "The model seems to have been trained on raw counts. If so, pass the counts without a "
        "weighting."
    ),
    "overridden-method": _warning(
        "{method} overrides the toolkit's own method. If it weights the counts, the score is "
        "wrong. " + HOW_TO_WEIGHT
    ),
    "scaled-memberships": _info(
        "Each document's memberships were scaled to sum to one. tmr2 assumes that a larger value "
        "means a closer topic, so do not pass distances, such as those of KMeans.transform."
    ),
}

_TOOLKITS = {
    "judged-by-theta": _info(
        "The score evaluates the model's topic shares, with the maximum-likelihood word "
        "probabilities for those shares. The model's own word weights were not used."
    ),
    "assigned-by-embedding": _info(
        "Each new document was assigned to the topic with the most similar embedding."
    ),
    "inferred-on-cluster": _info(
        "On a cluster, the topic shares (theta) are inferred even for the training documents."
    ),
    "inferred-in-rust": _info(
        "The model cannot be sent to workers, so the topic shares (theta) were inferred as with "
        'inference="rust".'
    ),
    "slow-inference": _info(
        'tomotopy\'s own inference is slow on this many words. inference="rust" is many times '
        "faster, but treats the model as plain LDA."
    ),
    "changed-in-workers": _info(
        "{part}",
        part={
            "alpha": "tomotopy resets the optimised alpha of a {model} when it loads one, so the "
            "workers inferred theta with the initial alpha.",
            "state": "tomotopy does not restore all of a PTModel when it loads one, so the "
            "workers' theta differs slightly from that of the model in memory.",
        },
    ),
    "collapsed-topics": _info(
        "Most topics have no words. This happens in float32 when there are many topics and short "
        "documents. Train with dtype=numpy.float64."
    ),
    "filtered-dictionary": _warning(
        "The model's dictionary was filtered after training, so its ids no longer match the "
        "model's terms. If the corpus was counted with the filtered dictionary, the score is "
        "wrong. " + HOW_TO_RESTORE_DICTIONARY
    ),
    "lost-language": _warning(
        "BERTopic does not save its language, which decides how texts are cleaned. If this "
        'reloaded model was fitted with "english", set model.language to "english". '
        'Otherwise, set it to "multilingual".'
    ),
    "maybe-lost-tokenizer": _info(LOST_TOKENIZER),
    "lost-tokenizer": _warning(LOST_TOKENIZER),
    "deleted-counts": _info(
        "The topics do not include the counts that delete_min_df dropped between batches."
    ),
    "estimated-epochs": _info(
        "FASTopic does not record how long it was trained. Its weights suggest {n_epochs:#epoch} "
        "at a learning rate of {learning_rate}, so the refits used those settings. To set them "
        'yourself, pass model_options={{"epochs": ..., "learning_rate": ...}}.'
    ),
    "lagging-callback": _info(
        "gensim runs the callback before {update}.",
        update={
            "batch": "it updates the topics, so this value is one pass behind",
            "online": "a pending update, so this value may be a few chunks behind",
        },
    ),
    "callback-without-corpus": _warning(
        "This R2Callback was saved without its corpus, so it cannot record more scores. Replace "
        "it with a new R2Callback."
    ),
    "callbacks-share-label": _warning(
        "Several callbacks are labelled {label!r} and overwrite each other in model.metrics. Give "
        "each callback its own label=."
    ),
}

_FILES = {
    "guessed-encoding": _warning(
        "{path} is not in a Unicode encoding, and was read as {encoding}. If its labels look "
        "wrong, " + HOW_TO_NAME_ENCODING + "."
    ),
    "blank-lines": _warning(
        "{path} has blank lines ({n_lines:,} in total), which were read as empty documents. If "
        "they are not documents, pass --drop-empty."
    ),
    "lines-above-tokens": _warning(
        "{path} begins with {n_lines:#line} without a known term, which tmr2 skipped as a title "
        "or a header. To read such lines as documents, pass --header no or header=False."
    ),
    "remarks-among-tokens": _warning(
        "{path} has {n_lines:#line} of text without a known term, which tmr2 read as empty "
        "documents. If such lines are not documents, pass --drop-empty."
    ),
    "blank-cells": _warning(
        "{path} has blank cells and no zeros, so the blanks were read as zeros."
    ),
    "comment-line": _info(
        "{path}, line {line}: this line is not a header, so it was skipped as a comment."
    ),
    "several-sheets": _warning(
        "{path} has several sheets that could hold the data, and only {sheet!r} was read."
    ),
    "partitioned-folder": _warning(
        "{path} is partitioned into folders, so its rows are not in their original order."
    ),
    "logarithmic-phi": _info("{path} holds the logarithms of phi, as lda-c's final.beta does."),
    "maybe-header": _warning(
        "{path} begins with {label!r}, which was read as the first document's label, although no "
        "other document has that label. If it is a header, one label is missing."
    ),
    "missing-label": _warning(
        "{path} has the value {label!r}, which was read as a missing label. If it is a real "
        "label, rename it."
    ),
    "unmatched-ids": _warning(
        "{path} has ids but the documents do not, so they were paired by position."
    ),
}

_COMPARISONS = {
    "in-sample": _info(
        "These scores are in-sample: R² describes each fit, but favours models that overfit. To "
        "choose between the models, pass unseen documents with predictive=True, or use "
        "tmr2.cross_validate."
    ),
    "different-counts": _warning(
        "The models were scored on different counts ({sizes}), so their R² values are not "
        "comparable. Give all models the same documents in the same order, and pass "
        'vocabulary="common".'
    ),
    "low-coverage": _warning(
        "The terms that all models know cover only {share:.0%} of this model's tokens, so the "
        "comparison says little about it. One model may use stems or n-grams where another uses "
        "words. Preprocess the texts in the same way for all models."
    ),
    "other-words": _warning(
        "This model's corpus has different words from the corpus of {source}, whose counts were "
        "used for all models. Check that both have the same documents in the same order."
    ),
    "different-vocabularies": _info(
        "The models have different vocabularies{terms}",
        terms={
            "union": (
                ". All models were scored on every term that any of them knows, except phrases "
                "and frequent terms that one of them lacks."
            ),
            "common": (
                " and tokenize texts differently, so they were scored on the terms that they have "
                "in common."
            ),
        },
    ),
    "lacking-terms": _info(
        "The model does not know the terms of {n_tokens:#scored token}, so the baseline's "
        "prediction was used for those terms."
    ),
}

_REFITS = {
    "copies": _info(
        "The corpus has {n_documents:,} duplicates or near-duplicates, in {n_sets:#set}. The "
        "splits never put a duplicate of a test document among the training documents."
    ),
    "left-out-of-training": _info(
        "Each split excludes {n_documents:#document} from training, because they duplicate a test "
        "document or are in its group."
    ),
    "labels-kept": _info(
        "The clustering was not refitted. Each document kept its label, and each fold only "
        "recounted the words of the clusters. The labels were made with the test documents, so "
        "the scores are upper bounds."
    ),
    "fit-failed": _warning(
        "{call}: {reason}",
        call={
            "evaluate": "The test documents of {fits} are left out, because the refit failed",
            "cross_validate": "{fits} failed",
            "sweep": "The {fits} failed",
        },
    ),
    "interrupted": _warning(
        "The run was interrupted{by} after {n_finished:,} of {n_fits:#fit}, and the result is "
        "based on the finished fits only."
    ),
    "unlike-refits": _warning(
        "The model differs from the models that its settings produce from this corpus: "
        "{difference}. The scores describe those refits. If the model was trained on these "
        "documents, its training had a step that it does not record. In that case, pass a "
        "function that fits the model."
    ),
    "cache-not-used": _info(
        "Repeating a cached fit gave a different model, so all fits were made again. Either the "
        "data that the function reads has changed, or the function ignores its seed and so cannot "
        "use a cache."
    ),
    "cache-not-written": _warning("Some fits could not be written to the cache ({reason})."),
    "out-of-memory": _warning(
        "{figure} is missing for some fits, because there was not enough memory to compute it.",
        figure={
            "relative_gain": "The relative gain",
            "stability": "Stability",
            "topics": "The refits' evidence on each topic",
        },
    ),
    "model-not-kept": _warning(
        "A model could not be pickled, so it was not kept. To keep it, use n_jobs=1 and cache=None."
    ),
    "default-priors": _info(
        "The model has the default {priors} for its number of topics, so each fit used the "
        "default for its own number of topics."
    ),
    "idle-restarts": _info(
        "All restarts gave the same topics. If this model does not depend on its seed, restarts "
        "only waste time. Use folds to test its stability."
    ),
    "no-value-predicts": _warning(
        "No value of {setting} predicts better than a model with no topics."
    ),
    "grid-edge": _info(
        "{figure} is best at {best}, the {side}",
        figure={"predictive_r2": "Predictive R²", "label_agreement": "Label agreement"},
        side={
            "lower": "lower edge of {of}, so a smaller value may be even better.",
            "upper": "upper edge of {of}, so a larger value may be even better.",
        },
        of={"grid": "the grid", "scored": "the values that have a score"},
    ),
    "no-peak": _info(
        "Predictive R² is best at {best}, and {why}, so there is no clear peak. Among the numbers "
        "of topics {among}, {n_topics} is the smallest that reaches 90% of their best gain.",
        why={
            "most topics": "no larger model was scored",
            "not worse": "larger models were not significantly worse",
        },
        among={
            "all": "in the table",
            "supported": "that have at least three training documents per topic",
        },
    ),
}

WORDINGS = _FIGURES | _TERMS | _PAIRING | _WEIGHTS | _TOOLKITS | _FILES | _COMPARISONS | _REFITS
