#pragma once

#include <stdexcept>
#include <string>

namespace kernbench {

/// The base of everything that the library throws.
class Error : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

/// A file, option, parameter or host call is wrong. The command line exits with 2.
class InputError : public Error {
 public:
  using Error::Error;
};

/// A launch failed: a kernel's mistake or exception, a deadlock or a limit. The command line exits with 1.
class KernelError : public Error {
 public:
  using Error::Error;
};

/// `work()`, with `name` and a colon put before the text of an InputError.
template <class Work>
decltype(auto) naming_errors(const std::string& name, Work work) {
  try {
    return work();
  } catch (const InputError& error) {
    throw InputError(name + ": " + error.what());
  }
}

}  // namespace kernbench
