#pragma once
// Internal: not installed.

#include <atomic>
#include <csignal>
#include <thread>

namespace kernbench::cli {

/// While it lives, Ctrl-C, a hang-up or a request to terminate first removes unfinished output files, and then ends
/// the process as usual. It covers this thread and those started later.
class SignalWatch {
 public:
  SignalWatch();
  SignalWatch(const SignalWatch&) = delete;
  SignalWatch& operator=(const SignalWatch&) = delete;
  ~SignalWatch();

 private:
  void wait();

  sigset_t watched_{};
  sigset_t old_mask_{};
  int any_watched_ = 0;
  std::atomic<bool> leaving_ = false;
  std::thread thread_;
};

}  // namespace kernbench::cli
