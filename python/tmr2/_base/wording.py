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
    "Pass raw counts, and as tfidf= the fitted weighting, such as a TfidfModel or "
    "TfidfTransformer. gensim's tfidf[corpus] does the same, and so does the whole pipeline of "
    "scikit-learn, or Spark's PipelineModel([vectorizer, idf, lda]). If the model was trained on "
    "counts like these, pass tfidf=False."
)
HOW_TO_WEIGHT = (
    "Leave weighting to the toolkit's TF-IDF, or give the class a reading with tmr2.register."
)
HOW_TO_RESTORE_DICTIONARY = (
    "Set model.id2word to the dictionary as it was, and count with that; or train again."
)
HOW_TO_JUDGE_UNSEEN = (
    "To judge it on documents that it has not seen, call "
    "tmr2.diagnose(model, documents, predictive=True)."
)
HOW_TO_NAME_ENCODING = "name its encoding with encoding= or --encoding"
LOST_TOKENIZER = (
    "A reloaded BERTopic forgets a custom tokenizer, preprocessor or analyzer. If it had one, set "
    "it again, as in model.vectorizer_model.tokenizer = ..."
)
KNOWN_IF_RESPELT = "would be known in lower case, without punctuation or in Unicode's NFC"

_FIGURES = {
    "poor-fit": _warning(
        "{finding} {kind}",
        finding={
            "no gain": "The model predicts no better than no topics.",
            "negative": "R² is negative: the model does worse than the average document.",
            "below baseline": "R² is below the baseline: the model does worse than one with no "
            "topics.",
        },
        kind={
            "stored": "The usual causes are reordered documents, topics or terms, or too little "
            "training.",
            "inferred": "The usual causes are another dictionary than the model's, a transposed "
            "corpus, documents unlike the training ones, or too little training.",
            "heldout": "It may overfit, the documents may be few or unlike the training ones, or "
            "they may be counted with another dictionary than the model's.",
            "predictive": "It may have too little training, the documents may be few or unlike the "
            "training ones, or they may be counted with another dictionary than the model's.",
        },
    ),
    "undefined-r2": _warning(
        "R² is undefined, because {rows}.",
        rows={
            "documents": "there is no variation to explain: there is only one document, or all "
            "are alike",
            "values": "all observed values are alike",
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
        "is measured from it, and so flatters the model."
    ),
    "few-documents": _info(
        "There are only {n_documents} documents. If they are new to the model, R² is low for that "
        "reason alone; predictive_score allows for it."
    ),
    "narrow-interval": _info(
        "One document holds {share:.0%} of the variation, so the 95% interval is probably too "
        "narrow, although it comes from a bootstrap."
    ),
    "capped-documents": _info(
        "The weight of {n_documents:#document} was capped, so that no very large document, and no "
        "large set of copies, decides the figures."
    ),
    "empty-documents": _info(
        "The corpus has {n_documents:#empty document}, kept in the result; drop_empty=True leaves "
        "such documents out."
    ),
    "zero-theta": _info(
        "Theta is all zero for {n_documents:#document}, so the model predicts no words there."
    ),
    "near-duplicate-topics": _info(
        "These topics are near-duplicates: {topics}. Each one's partial R² is low for that reason, "
        "and fewer topics may do."
    ),
    "topics-by-group": _info(
        "Each group of documents has its own phi, so every topic is counted once for each."
    ),
    "absent-top-terms": _info(
        "c_v, c_npmi and u_mass leave out {n_terms:#top term} that the texts lack."
    ),
    "mostly-absent-top-terms": _warning(
        "The texts lack most of the top terms, so coherence rests on the few that remain. Check "
        "that both have the same letter case, stemming and phrases."
    ),
    "only-known-words": _info(
        "The search for new subjects had only the words that the model knows. To include the "
        "other words, pass texts or token lists."
    ),
    "periods-as-given": _info(
        "The labels of the periods have no order of their own, so the corpus was taken to run "
        "from the earliest period to the last."
    ),
    "without-period": _info("Left out because the period is missing: {n_documents:#document}."),
    "partly-labelled": _info("{n_labelled:,} of the {n_documents:,} documents have a label."),
    "few-labels": _warning(
        "The agreement with the labels leaves out a set of documents in which too few have one. "
        "Label more documents, or ask for fewer folds."
    ),
    "single-documents": _warning(
        "No group has two documents, so the groups cannot be compared. Are the labels ids?"
    ),
    "unused-topics": _warning(
        "No document uses the topics at {places}, so they were left out. pyLDAvis numbers the "
        "others from 1, without gaps."
    ),
}

_TERMS = {
    "unknown-tokens": _info(
        "Left out as unknown to the model: {n_tokens:#token}, {share:.1%} of all."
    ),
    "removed-tokens": _info(
        "Left out as removed from the vocabulary on purpose: {n_tokens:#token}."
    ),
    "uncommon-tokens": _info("Left out as unknown to another model: {n_tokens:#token}."),
    "phrase-tokens": _info(
        "Left out as phrases, which would give their own words away: {n_tokens:#token}."
    ),
    "respelt-tokens": _warning(
        "{n_tokens:#token} were left out as unknown, but " + KNOWN_IF_RESPELT + ". Prepare the "
        "documents as for training."
    ),
    "mostly-unknown": _warning(
        "{share:.0%} of the tokens are unknown to the model, and the result is of the rest alone. "
        "Were the documents prepared as for training, with the same language, stems and stop words?"
    ),
    "erased-words": _warning(
        'BERTopic\'s language="english" deletes every letter but A to Z before it counts, which '
        'left out {share:.0%} of the words. Fit it with language="multilingual".'
    ),
    "absent-columns": _info("{n_terms:#term} of the model had no column in {table}."),
    "cut-columns": _warning(
        "The terms that have no column in corpus hold {share:.0%} of the model's probability, and "
        "were taken as never used. If they were cut from the table, count the documents with the "
        "model's whole vocabulary."
    ),
    "respelt-columns": _info(
        "Some columns of {table} were matched with terms in another case or Unicode form."
    ),
    "misspelt-column": _warning(
        "The column {column!a} of {table} was left out as unknown, but the model has {term!a}. If "
        "they are one term, spell the labels of both alike."
    ),
}

_PAIRING = {
    "paired-by-position": _info(
        "{reason}",
        reason={
            "no labels": "{labelled} have labels and {bare} have none, so they were paired by "
            "position.",
            "no vocabulary": "The columns of corpus have labels and the model has no vocabulary, "
            "so they were paired by position.",
            "no index": "The corpus has no index, so {argument} was paired with it by position.",
            "unknown labels": "The model does not know the labels of the documents, so they were "
            "paired with its own by position.",
            "no names": "The counts lack MALLET's names of documents, so they were paired by "
            "position.",
        },
    ),
    "paired-by-fit": _info("{doubt}. They were paired by {way}, which fits the counts better."),
    "doubtful-pairing": _warning(
        "{doubt}, so they were paired by position. To pair them by number, sort them."
    ),
    "id-column": _info("The column {column} of {table} was taken as the labels of its rows."),
    "text-column": _info("The documents were taken from the column {column!r}."),
    "similar-labels": _warning(
        "The {argument} {first} and {second} differ only in how they are written, and were kept "
        "apart. If they are one, write their labels alike."
    ),
    "other-documents": _warning(
        "The corpus has as many documents as the training one, but not the words that the model "
        "recorded; is it reordered, or prepared differently? {theta}",
        theta={
            "stored": "The stored theta was used as asked, and may belong to other documents.",
            "inferred": 'Theta was inferred; documents="new" does that without this warning.',
        },
    ),
    "seen-documents": _warning(
        "{n_seen:,} of these {n_documents:,} are among the model's training documents. Unless they "
        "recur by chance, the score flatters it."
    ),
}

_WEIGHTS = {
    "fractional-counts": _warning(
        "The counts are not whole numbers (TF-IDF?) and were scored as given. Topic models predict "
        "counts, so pass raw counts. If the model was trained on these weights, they must be "
        'undone too: divide phi by the idf, and pass normalize="factors".'
    ),
    "fractions-as-given": _info("The counts are not whole numbers, and were scored as given."),
    "weights-undone": _info(
        "The terms' weights were undone, so the model is scored on raw counts."
    ),
    "nonlinear-weights": _info(
        "The model was fitted to binary, logarithmic or truncated counts but is scored on raw "
        "counts, like every other, so it underpredicts repeated words."
    ),
    "maybe-weighted": _warning(
        "The model's training documents were unlike these, or weighted as by TF-IDF. Weights must "
        "be undone. " + HOW_TO_UNDO_WEIGHTS
    ),
    "maybe-unweighted": _warning(
        "Was the model trained on raw counts? It seems so. Pass the counts alone."
    ),
    "overridden-method": _warning(
        "{method} is not the toolkit's own. Does it weight the counts? " + HOW_TO_WEIGHT
    ),
    "scaled-memberships": _info(
        "The memberships of each document were scaled to sum to one. Larger ones must mean closer, "
        "unlike the distances of KMeans.transform."
    ),
}

_TOOLKITS = {
    "judged-by-theta": _info(
        "The figure judges the model's topic shares, with the word probabilities that are "
        "likeliest for them. The model's own weights of words were not used."
    ),
    "assigned-by-embedding": _info(
        "New documents went to the topic with the most similar embedding."
    ),
    "inferred-on-cluster": _info(
        "On a cluster, theta is inferred even for the training documents."
    ),
    "inferred-in-rust": _info(
        'The model cannot be sent to workers, so theta is as with inference="rust".'
    ),
    "slow-inference": _info(
        'tomotopy\'s own inference is slow on this many words. inference="rust" is many times '
        "faster, but reads the model as plain LDA."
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
        "Most topics have no words, as happens in float32 with many topics on short documents. Try "
        "dtype=numpy.float64."
    ),
    "filtered-dictionary": _warning(
        "The model's dictionary was filtered after training, so its ids are no longer the model's. "
        "Was the corpus counted after that? " + HOW_TO_RESTORE_DICTIONARY
    ),
    "lost-language": _warning(
        "A reloaded BERTopic forgets its language, which decides how texts are cleaned. Set "
        'model.language to "english" if that was used, otherwise to "multilingual".'
    ),
    "maybe-lost-tokenizer": _info(LOST_TOKENIZER),
    "lost-tokenizer": _warning(LOST_TOKENIZER),
    "deleted-counts": _info("Topics lack the counts that delete_min_df dropped between batches."),
    "estimated-epochs": _info(
        "FASTopic does not keep how long it was trained. Its weights suggest {n_epochs:#epoch} at "
        "a learning rate of {learning_rate}, so the refits had that. To set them, pass "
        'model_options={{"epochs": ..., "learning_rate": ...}}.'
    ),
    "lagging-callback": _info(
        "gensim calls back before {update}.",
        update={
            "batch": "it updates the topics, so this value lags one pass",
            "online": "a pending update, so this value may lag a few chunks",
        },
    ),
    "callback-without-corpus": _warning(
        "This R2Callback was saved without its corpus and records nothing more. Replace it with a "
        "new one."
    ),
    "callbacks-share-label": _warning(
        "Several callbacks are labelled {label!r} and overwrite each other in model.metrics. Give "
        "each its own label=."
    ),
}

_FILES = {
    "guessed-encoding": _warning(
        "{path} is not Unicode, and was read as {encoding}. If that garbles its labels, "
        + HOW_TO_NAME_ENCODING
        + "."
    ),
    "blank-lines": _warning(
        "{path} has blank lines, {n_lines:,} in all, which were read as empty documents. If they "
        "are none, pass --drop-empty."
    ),
    "lines-above-tokens": _warning(
        "{path} begins with {n_lines:#line} without a known term, taken for a title or a header. "
        "If those are documents, pass --header no or header=False."
    ),
    "remarks-among-tokens": _warning(
        "{path} has {n_lines:#line} of text without a known term, read as empty documents. If they "
        "are none, pass --drop-empty."
    ),
    "blank-cells": _warning(
        "{path} has blank cells and no zeros, so the blanks were read as zeros."
    ),
    "comment-line": _info("{path}, line {line}: is no header, so it was taken as a comment."),
    "several-sheets": _warning(
        "{path} has several sheets that may be meant, and only {sheet!r} was read."
    ),
    "partitioned-folder": _warning(
        "{path} is split into folders, so its rows are not in the order that they had."
    ),
    "logarithmic-phi": _info("{path} holds the logarithms of phi, as lda-c's final.beta does."),
    "maybe-header": _warning(
        "{path} begins with {label!r}, which was read as the first document's label, though no "
        "other has it. If it is a header, a label is missing."
    ),
    "missing-label": _warning(
        "{path} has {label!r}, which was read as no label. If it is one, give it another name."
    ),
    "unmatched-ids": _warning(
        "{path} has ids, but the documents have none, so the two were paired by position."
    ),
}

_COMPARISONS = {
    "in-sample": _info(
        "In-sample: R² describes each fit, but favours models that memorise. To choose between "
        "them, pass unseen documents with predictive=True, or use tmr2.cross_validate."
    ),
    "different-counts": _warning(
        "The models were scored on different counts ({sizes}), so their R² measure different "
        'things. Give them the same documents in the same order, and pass vocabulary="common".'
    ),
    "low-coverage": _warning(
        "The terms that all models know are only {share:.0%} of its tokens, so the comparison says "
        "little of it. Does one model have stems or n-grams where another has words? Prepare the "
        "texts alike."
    ),
    "other-words": _warning(
        "Its corpus has other words than that of {source}, whose counts were used for all. Are "
        "they the same documents, in the same order?"
    ),
    "different-vocabularies": _info(
        "The models differ in their vocabularies{terms}",
        terms={
            "union": ". All were scored on every term that any of them knows, except for phrases "
            "and common terms that one of them lacks.",
            "common": " and in how they split texts, so all were scored on the terms that they "
            "have in common.",
        },
    ),
    "lacking-terms": _info(
        "The model lacks the terms of {n_tokens:#scored token}, which were predicted as by a model "
        "with no topics."
    ),
}

_REFITS = {
    "copies": _info(
        "The corpus has {n_documents:,} copies or near-copies, in {n_sets:#set}. No test "
        "document has a copy among its training documents."
    ),
    "left-out-of-training": _info(
        "Each split leaves {n_documents:#document} out of training, because a test document is a "
        "copy or belongs to the same group."
    ),
    "labels-kept": _info(
        "The clusters were not fitted anew. Each document kept its label, and only the words of "
        "the clusters were pooled again in each fold. The labels have seen the test documents, so "
        "the figures are upper bounds."
    ),
    "fit-failed": _warning(
        "{call}: {reason}",
        call={
            "evaluate": "The documents of {fits} are left out, since the refit failed",
            "cross_validate": "{fits} failed",
            "sweep": "The {fits} failed",
        },
    ),
    "interrupted": _warning(
        "The run was interrupted{by} after {n_finished:,} of {n_fits:#fit}, and the result is of "
        "those alone."
    ),
    "unlike-refits": _warning(
        "The model differs from the fits that its settings give from this corpus: {difference}. "
        "The figures are of those fits. If the model was trained on these documents, it had a step "
        "that it does not record, so pass a function that fits one."
    ),
    "cache-not-used": _info(
        "A cached fit did not repeat, so the fits were made anew. Either something that the "
        "function reads has changed, or it does not use its seed and so gets nothing from a cache."
    ),
    "cache-not-written": _warning("Not every fit could be written to the cache ({reason})."),
    "out-of-memory": _warning(
        "{figure} is missing where there was not enough memory for it.",
        figure={
            "relative_gain": "The relative gain",
            "stability": "Stability",
            "topics": "What the refits tell of each topic",
        },
    ),
    "model-not-kept": _warning(
        "A model could not be pickled, so it is not among the kept ones. It is with n_jobs=1 and "
        "no cache."
    ),
    "default-priors": _info(
        "The model has the default {priors} for its number of topics, so each fit got the default "
        "for its own number."
    ),
    "idle-restarts": _info(
        "Restarts gave the same topics. If the seed changes nothing for this model, they are "
        "wasted, and only folds can test its stability."
    ),
    "no-value-predicts": _warning("No {setting} predicts better than no topics."),
    "grid-edge": _info(
        "{figure} is best at {best}, the {side}",
        figure={"predictive_r2": "Predictive R²", "label_agreement": "Agreement with the labels"},
        side={
            "lower": "lower edge of {of}, so a smaller value may be better still.",
            "upper": "upper edge of {of}, so a larger value may be better still.",
        },
        of={"grid": "the grid", "scored": "the values that have a score"},
    ),
    "no-peak": _info(
        "Predictive R² is best at {best}, and {why}, so there is no peak. Of the numbers of topics "
        "{among}, {n_topics} is the smallest that has nine tenths of their best gain.",
        why={
            "most topics": "no value with a score has more topics",
            "not worse": "the values with more topics are not significantly worse",
        },
        among={"all": "in the table", "supported": "with three training documents a topic"},
    ),
}

WORDINGS = _FIGURES | _TERMS | _PAIRING | _WEIGHTS | _TOOLKITS | _FILES | _COMPARISONS | _REFITS
