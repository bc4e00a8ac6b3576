# Writes this folder's files, from a made-up corpus: Rscript make.R
suppressMessages({library(Matrix); library(tm); library(quanteda); library(topicmodels)})
set.seed(1)

terms <- c("zèbre", "日本", "two words", "NA", "2020", sprintf("term%02d", 40:6))
phi <- prop.table(matrix(rgamma(3 * 40, 0.4) + 0.02, 3), 1)
draw <- function(n) {
  theta <- prop.table(matrix(rgamma(n * 3, 0.3), n), 1)
  counts <- t(apply(theta %*% phi, 1, function(p) rmultinom(1, 20 + rpois(1, 30), p)))
  dimnames(counts) <- list(paste0("text", seq_len(n)), terms)
  counts
}
counts <- draw(60)
counts[8, ] <- 0L
new_counts <- draw(30)
as_csv <- function(x, name) write.csv(x, paste0(name, ".csv"), fileEncoding = "UTF-8")
as_rds <- function(x, name, ...) saveRDS(x, paste0(name, ".rds"), ...)
as_csv(counts, "counts")
as_csv(new_counts, "new-counts")

# quanteda records the user and the working directory.
anonymous <- function(x) {x@meta$system <- list(); x}
columns <- as(as(counts, "dMatrix"), "CsparseMatrix")
dfm <- anonymous(as.dfm(columns))
dtm <- as.DocumentTermMatrix(counts, weighting = weightTf)

as_rds(counts, "corpus-matrix", compress = FALSE)
as_rds(as(columns, "denseMatrix"), "corpus-dge", compress = "bzip2")
as_rds(columns, "corpus-dgC", version = 2)
as_rds(as(columns, "RsparseMatrix"), "corpus-dgR", compress = "xz")
as_rds(as(columns, "TsparseMatrix"), "corpus-dgT", ascii = TRUE, compress = "gzip")
as_rds(dfm, "corpus-dfm")
as_rds(dtm, "corpus-dtm")
as_rds(t(dtm), "corpus-tdm")
stm <- suppressWarnings(convert(dfm, "stm"))
as_rds(stm, "stm-list")
names(stm$documents)[2] <- names(stm$documents)[1]
as_rds(stm, "stm-same-names")

square <- Matrix(c(1, 2, 0, 2, 0, 3, 0, 3, 4), 3, sparse = TRUE)
as_rds(square, "symmetric")
as_rds(as(as(square, "generalMatrix"), "nMatrix"), "pattern")
as_rds(diagN2U(Matrix(c(1, 0, 0, 2, 1, 0, 0, 3, 1), 3, sparse = TRUE)), "unit-triangle")
as_rds(matrix(c(1L, NA, 2L, 3L), 2), "missing")
as_rds(matrix(1:2, 1, dimnames = list(NULL, iconv(c("zèbre", "été"), "UTF-8", "latin1"))), "latin1")
unmarked <- matrix(1:2, 1, dimnames = list(NULL, c("z\xe8bre", "\xe9t\xe9")))
as_rds(unmarked, "unmarked", version = 2)
as_rds(list(documents = list(rbind(0:1, 1L)), vocab = terms[1:2]), "ids-from-0")
as_rds(list(counts = counts[1:2, 1:2], bytes = as.raw(1:3)), "raw")
as_rds(counts[1:2, 1:2], "zstd", compress = "zstd")

few <- 1:4
as_rds(weightBin(dtm[few, ]), "weighted-tm-binary")
as_rds(suppressWarnings(weightTfIdf(dtm[few, ])), "weighted-tm-tfidf")
as_rds(anonymous(dfm_tfidf(dfm[few, ])), "weighted-dfm-tfidf")
as_rds(anonymous(dfm_weight(dfm[few, ], "boolean")), "weighted-dfm-boolean")
as_rds(anonymous(dfm_smooth(dfm[few, ])), "weighted-dfm-smooth")

# topicmodels takes no empty document.
used <- counts[-8, ]
control <- list(seed = 1, prefix = "fit")
models <- list(
  LDA_VEM = LDA(used, 3, control = c(control, alpha = 0.5)),
  LDA_Gibbs = LDA(used, 3, "Gibbs", control = c(control, alpha = 0.3, iter = 200)),
  CTM_VEM = CTM(used, 3, control = control)
)
r2 <- sapply(names(models), function(name) {
  fitted <- posterior(models[[name]])
  as_rds(models[[name]], name)
  as_csv(fitted$topics, paste0(name, "-theta"))
  as_csv(fitted$terms, paste0(name, "-phi"))
  predicted <- rowSums(used) * fitted$topics %*% fitted$terms
  1 - sum((used - predicted)^2) / sum(scale(used, scale = FALSE)^2)
})
as_csv(data.frame(r2, alpha = c(models$LDA_VEM@alpha, 0.3, NA)), "figures")

vem <- models$LDA_VEM
gibbs <- models$LDA_Gibbs
k <- 3
save(k, vem, dfm, file = "one-of-each.RData")
save(vem, gibbs, dfm, dtm, file = "two-of-each.RData", compress = "xz")
