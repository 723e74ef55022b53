#include "kernbench/cli/cli.hpp"
#include "kernbench/kernels/stock/stock.hpp"

int main(int argc, char** argv) { return kernbench::run_cli(kernbench::stock_benches(), argc, argv); }
