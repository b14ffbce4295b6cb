# Seconds for one flexmix step and for a default fit: Rscript flexmix.R DATA.csv K CALL SECONDS
suppressMessages(library(flexmix))
arguments <- commandArgs(TRUE)
data <- read.csv(arguments[1])
k <- as.integer(arguments[2])
y <- as.matrix(data[grep("^y", names(data))])
run <- function(...) {
  set.seed(0)
  call <- sprintf("flexmix(%s, data = data, k = k, control = list(...))", arguments[3])
  began <- Sys.time()
  fit <- eval(parse(text = call))
  c(as.numeric(Sys.time() - began, units = "secs"), fit@iter, fit@logLik)
}
steps <- if (nrow(data) > 10000) 2 else 40
if (steps > 2) invisible(run(iter.max = 2))
short <- run(iter.max = 1, tolerance = 0)
long <- run(iter.max = 1 + steps, tolerance = 0)
cat((long[1] - short[1]) / (long[2] - short[2]), "")
flush(stdout())
setTimeLimit(elapsed = as.numeric(arguments[4]))
cat(tryCatch(run()[c(1, 3)], error = function(error) c("inf", "nan")))
