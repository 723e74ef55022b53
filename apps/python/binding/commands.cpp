// The command line, through which every study runs.
#include <future>
#include <mutex>
#include <sstream>

#include "kernbench/cli/cli.hpp"
#include "kernbench/kernels/stock/stock.hpp"
#include "module.hpp"
#include "vigil.hpp"

namespace kernbench::python {
namespace {

/// Collects text from any thread, for the one that may pass it to Python.
class Relay : public std::streambuf {
 public:
  std::string take() {
    const std::lock_guard lock{mutex_};
    return std::exchange(text_, {});
  }

 private:
  std::streamsize xsputn(const char* text, std::streamsize size) override {
    const std::lock_guard lock{mutex_};
    text_.append(text, static_cast<std::size_t>(size));
    return size;
  }
  int_type overflow(int_type letter) override {
    const auto text = static_cast<char>(letter);
    xsputn(&text, 1);
    return letter;
  }

  std::mutex mutex_;
  std::string text_;
};

py::tuple run_command(const std::vector<std::string>& words, const std::vector<Bench>& own, const std::string& build,
                      const py::object& show, bool here) {
  BenchRegistry benches;
  const auto add = [&](Bench bench) {
    bench.version += build;
    benches.add(std::move(bench));
  };
  const BenchRegistry stock = own.empty() ? stock_benches() : BenchRegistry{};
  for (const std::string& name : stock.names()) add(stock.at(name));
  for (const Bench& bench : own) add(bench);

  std::ostringstream out;
  std::ostringstream err;
  Relay relay;
  std::ostream progress{&relay};
  const auto pass_on = [&] {
    if (const std::string text = relay.take(); !text.empty() && !show.is_none()) show(py::bytes(text));
  };
  Vigil vigil{pass_on};
  const auto work = [&] {
    const InterruptScope scope{&vigil};
    return run_cli(benches, words, {out, err, !show.is_none(), progress, /*alone=*/true});
  };
  int status = 0;
  {
    const py::gil_scoped_release released;
    std::future<int> done = std::async(here ? std::launch::deferred : std::launch::async, work);
    while (done.wait_for(Vigil::between_looks) == std::future_status::timeout) vigil.wants_stop();
    status = done.get();
  }
  pass_on();
  vigil.raise_if_stopped();
  return py::make_tuple(status, py::bytes(out.str()), py::bytes(err.str()), vigil.first_failure);
}

}  // namespace

void bind_commands(py::module_& module) {
  module.def(
      "_command",
      [](const Hinted<"Sequence[bytes]">& words, const std::vector<Bench>& own, const std::string& build,
         const Hinted<"Callable[[bytes], None] | None">& show, bool here) {
        return Hinted<"tuple[int, bytes, bytes, BaseException | None]">{
            run_command(words.object.cast<std::vector<std::string>>(), own, build, show.object, here)};
      },
      "words"_a, "benches"_a, "build"_a, "show"_a, "here"_a,
      "Runs a command line on these benches, or else the stock ones. It gives the status, both streams and the first "
      "exception of a bench. Unless it runs `here`, this thread only looks for signals.");
}

}  // namespace kernbench::python
