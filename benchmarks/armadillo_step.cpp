// Times Armadillo's EM step, in seconds. Arguments: a folder of matrices, full|diag, steps.
#include <armadillo>
#include <iostream>

template <class Model, class Covariances>
double step_time(const arma::mat& x, const arma::mat& means, const Covariances& covariances,
                 const arma::rowvec& weights, int steps) {
  // Each call has a fixed cost, measured with no steps and subtracted.
  double best[2] = {1e9, 1e9};
  for (int repeat = 0; repeat < (x.n_cols < 10000 ? 200 : 3); ++repeat) {
    for (int timed : {0, 1}) {
      Model model;
      model.set_params(means, covariances, weights);
      arma::wall_clock clock;
      clock.tic();
      if (!model.learn(x, means.n_cols, arma::eucl_dist, arma::keep_existing, 0, timed * steps,
                       1e-300, false))
        std::exit(1);
      best[timed] = std::min(best[timed], clock.toc());
    }
  }
  return (best[1] - best[0]) / steps;
}

int main(int, char** arguments) {
  auto load = [&](const char* name) {
    arma::mat matrix;
    matrix.load(std::string(arguments[1]) + "/" + name, arma::arma_binary);
    return matrix;
  };
  arma::mat x = load("x"), means = load("means"), spread = load("spread");
  arma::rowvec weights = load("weights").t();
  int steps = std::stoi(arguments[3]);
  if (std::string(arguments[2]) == "diag") {
    std::cout << step_time<arma::gmm_diag>(x, means, spread, weights, steps);
  } else {
    arma::cube covariances(spread.memptr(), x.n_rows, x.n_rows, means.n_cols);
    std::cout << step_time<arma::gmm_full>(x, means, covariances, weights, steps);
  }
}
