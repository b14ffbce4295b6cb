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
# Its E-step is called once an iteration, and so marks the time.
ticks <- c()
tick <- function() ticks <<- c(ticks, as.numeric(Sys.time()))
flexmix_code <- asNamespace("flexmix")
invisible(suppressMessages(trace("FLXdeterminePostunscaled", tick, print = FALSE, where = flexmix_code)))
invisible(run(iter.max = if (nrow(data) > 10000) 3 else 40, tolerance = 0))
invisible(suppressMessages(untrace("FLXdeterminePostunscaled", where = flexmix_code)))
cat(median(diff(ticks)), "")
flush(stdout())
setTimeLimit(elapsed = as.numeric(arguments[4]))
cat(tryCatch(run()[c(1, 3)], error = function(error) c("inf", "nan")))
