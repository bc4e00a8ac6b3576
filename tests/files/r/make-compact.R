# Writes the files whose vectors R or arrow keep in a compact form. Run it in this folder.
counts <- data.frame(bat = c(9L, 0L, 1L, 0L), vote = c(0, 7, 1, 9))
saveRDS(cbind(doc_id = as.character(101:104), counts), "deferred-ids.rds")

numbers <- c(1, 99999, 1e5, 100001, 123000000, 1e15, 123456789012345, 0.1, 1e-4, 0.00012, -2.5, 1 / 3)
spelt <- function() list(as.character(numbers), as.character(c(7L, 100000L, 1200000L, NA)))
plain <- spelt()
options(scipen = 100)
fixed <- spelt()
saveRDS(c(plain, fixed), "deferred-numbers.rds")
writeLines(paste0(unlist(c(plain, fixed))), "deferred-numbers.txt")
options(scipen = 0)

rownames(counts) <- c(101L, 102L, 100000L, 104L)
saveRDS(counts[c(2, 1, 4, 3), ], "integer-row-names.rds")
write.csv(counts[c(2, 1, 4, 3), ], "integer-row-names.csv")

rownames(counts) <- NULL
table <- cbind(id = letters[1:4], counts, text = c("bat bat", "vote", "café", NA), desk = factor(c("x", "y")))
arrow::write_parquet(table, file <- tempfile())
saveRDS(arrow::read_parquet(file), "arrow-columns.rds")
saveRDS(arrow::read_parquet(file)[1:3], "arrow-counts.rds")
