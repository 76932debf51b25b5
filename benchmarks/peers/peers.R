# Times one R package on a saved table, as stopwatch.py does. Prints the seconds, then the estimates.
# Usage: Rscript peers.R PACKAGE fit|profile FILE ROWS COLUMNS

arguments <- commandArgs(trailingOnly = TRUE)
package <- arguments[1]
shape <- as.integer(arguments[4:5])
suppressMessages(library(package, character.only = TRUE))
table <- matrix(readBin(arguments[3], "double", prod(shape)), shape[1], byrow = TRUE)
y <- table[, 1]
x <- table[, -1]
design <- cbind(1, x)

job <- switch(package,
  fastglm = function() fastglmPure(design, y, binomial(), method = 2L, firth = TRUE),
  brglm2 = function() brglmFit(design, y, family = binomial(), control = list(type = "AS_mean")),
  logistf = function() logistf(y ~ x, pl = arguments[2] == "profile")
)

seconds <- c()
while (sum(seconds) < if (length(seconds) > 3) 0.25 else 3) {
  started <- Sys.time()
  result <- suppressWarnings(job())
  seconds <- c(seconds, as.numeric(Sys.time() - started, units = "secs"))
}
cat(format(c(median(if (length(seconds) > 1) seconds[-1] else seconds), result$coefficients), digits = 15))
