# Writes the files in which other objects surround a model or a corpus: Rscript make-bundles.R
# It reads what make.R wrote.
suppressMessages({library(tm); library(topicmodels); library(tidytext)})
set.seed(1)
vem <- readRDS("LDA_VEM.rds")
gibbs <- readRDS("LDA_Gibbs.rds")
dtm <- readRDS("corpus-dtm.rds")[-8, ]
counts <- as.matrix(dtm)

# What do.call leaves in a call, and what a formula keeps of the function in which it was written.
compiled <- compiler::cmpfun(function(x, ...) {
  for (i in 1:2) x <- switch(class(x), a = sum(x), c(x, function(y) y + i))
  x
})
in_a_function <- function(promise = stop(), missing, ...) ~x
odd <- list(
  compiled, in_a_function(more = 1), sum, `if`, as.raw(1:3), 1i, expression(a), 1:1e9,
  as.character(1:3), sort(c(2, 1)), baseenv(), emptyenv(), .BaseNamespaceEnv, asNamespace("stats"),
  methods:::.newExternalptr(), reformulate(paste0("x", 1:2000)), quote(f(a = ))
)
burdened <- vem
burdened@call <- as.call(c(compiled, odd))
saveRDS(burdened, "baggage.rds")
saveRDS(burdened, "baggage-ascii.rds", ascii = TRUE, compress = "gzip")

embeddings <- matrix(rnorm(20), 10)
saveRDS(list(seed = 1, run = list(vem, dtm = dtm, embeddings = embeddings)), "bundle.rds")
saveRDS(
  list(named = list(vem = vem, gibbs = gibbs), table = tibble::tibble(k = 3, model = list(vem))),
  "fits.rds"
)
saveRDS(list(dtm = counts, topics = posterior(vem)$topics, terms = posterior(vem)$terms),
        "matrices.rds")
regression <- glm(c(0, 1, 1, 0) ~ c(1, 2, 4, 3), family = binomial)
save(regression, odd, embeddings, vem, dtm, file = "clutter.RData")
stm <- readRDS("stm-list.rds")
news.docs <- stm$documents
news.voc <- stm$vocab
save(news.docs, news.voc, embeddings, file = "loose-stm.RData")

long <- function(x, name, value) {
  table <- as.data.frame(as.table(x), responseName = value, stringsAsFactors = FALSE)
  table <- table[table[[value]] > 0, ]
  saveRDS(tibble::as_tibble(table), paste0("long-", name, ".rds"))
  write.csv(table, paste0("long-", name, ".csv"), fileEncoding = "UTF-8")
}
named <- function(x, ...) {names(dimnames(x)) <- c(...); x}
tidy_counts <- tidy(dtm)
saveRDS(tidy_counts, "long-counts.rds")
write.csv2(tidy_counts, "long-counts.csv", row.names = FALSE, fileEncoding = "UTF-8")
long(named(posterior(vem)$topics, "document", "topic"), "gamma", "gamma")
long(named(posterior(vem)$terms, "topic", "term"), "beta", "beta")

tokens <- lapply(rownames(counts), function(name) rep(colnames(counts), counts[name, ]))
documents <- tibble::tibble(doc_id = factor(rownames(counts)), day = as.Date("2020-01-01"), tokens = tokens)
saveRDS(documents[rev(seq_along(tokens)), ], "documents.rds")
