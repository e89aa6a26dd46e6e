# Time glassoFast at the loosest threshold that is accurate enough.
# Arguments: a file of doubles (the covariance, then the converged precision), p, alpha, the error.
arguments <- commandArgs(trailingOnly = TRUE)
p <- as.integer(arguments[2])
numbers <- readBin(arguments[1], "double", 2 * p * p)
covariance <- matrix(head(numbers, p * p), p)
truth <- matrix(tail(numbers, p * p), p)
rho <- as.numeric(arguments[3]) * (1 - diag(p))
solve <- glassoFast::glassoFast

attempt <- function(threshold) {
  begun <- Sys.time()
  precision <- solve(covariance, rho, thr = threshold)$wi
  c(as.numeric(Sys.time() - begun, units = "secs"), max(abs(precision - truth)))
}

for (threshold in 10^seq(0, -12, by = -0.5)) {
  result <- attempt(threshold)
  if (isTRUE(result[2] <= as.numeric(arguments[4]))) break
}
repeats <- vapply(seq_len(min(100, 0.25 %/% result[1])), function(k) attempt(threshold)[1], 0)
cat(min(result[1], repeats), result[2])
