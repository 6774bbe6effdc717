# The loop that an R user writes: Rscript loop_bayesfactor.R IN.csv COLUMNS. Prints the seconds for one pair.
suppressMessages(library(BayesFactor))
arguments <- commandArgs(trailingOnly = TRUE)
columns <- as.integer(arguments[2])
first_columns <- pipe(paste0("cut -d, -f1-", columns, " ", shQuote(arguments[1])))
data <- read.csv(first_columns, colClasses = "factor", na.strings = "")
pairs <- combn(columns, 2)
took <- system.time(apply(pairs, 2, function(pair) {
  contingencyTableBF(table(data[[pair[1]]], data[[pair[2]]]), sampleType = "jointMulti")
}))
cat(took[["elapsed"]] / ncol(pairs), "\n")
