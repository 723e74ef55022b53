#pragma once

#include <chrono>
#include <cstdint>
#include <string>

namespace kernbench {

/// A count, size or position.
using Index = std::int64_t;
using Bytes = std::int64_t;

/// Simulated picoseconds. `std::chrono` literals such as `10ns` convert to it.
using Duration = std::chrono::duration<std::int64_t, std::pico>;
/// The duration since the simulation began.
using Time = Duration;

inline constexpr Bytes kib = 1024;
inline constexpr Bytes mib = 1024 * kib;
inline constexpr Bytes gib = 1024 * mib;

/// About 26 days. A quarter of the type's range, so that adding a few valid durations cannot overflow.
inline constexpr Time end_of_time{std::int64_t{1} << 61};

constexpr Index ceil_div(Index value, Index divisor) { return (value + divisor - 1) / divisor; }
constexpr Index round_up(Index value, Index multiple) { return ceil_div(value, multiple) * multiple; }
constexpr double to_ns(Duration duration) { return static_cast<double>(duration.count()) / 1000.0; }

namespace detail {
[[noreturn]] void throw_past_end_of_time();
}

/// Rounds up to a whole picosecond; floating-point noise just above a whole one does not count.
/// Throws Error past `end_of_time`.
inline Duration from_ns(double ns) {
  const double ps = ns * 1000.0;
  if (!(ps < static_cast<double>(end_of_time.count()))) detail::throw_past_end_of_time();
  const auto whole = static_cast<std::int64_t>(ps);
  return Duration{ps - static_cast<double>(whole) > 1e-6 + ps * 1e-15 ? whole + 1 : whole};
}

/// 1 GB/s is one byte a nanosecond.
inline Duration transfer_time(Bytes bytes, double gb_s) { return from_ns(static_cast<double>(bytes) / gb_s); }

/// "1840 ns", with decimals only where there are any.
std::string format_ns(Duration duration);
/// "512 B", "1.5 KiB", "6 GiB".
std::string format_bytes(Bytes bytes);

}  // namespace kernbench
