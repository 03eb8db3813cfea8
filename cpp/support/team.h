// Threads that live for one native call. Nothing outlives the call, so `fork` is safe and
// concurrent calls share no state.
//
// Work comes in rounds. A round is one call of `for_each`: the calling thread and the workers take
// its tasks from a shared counter until none is left.
#pragma once

#include <atomic>
#include <chrono>
#include <condition_variable>
#include <cstdint>
#include <exception>
#include <functional>
#include <mutex>
#include <thread>
#include <vector>

namespace gfnn {

// What the rounds that one thread has called add up to, from which a benchmark can tell how a job
// would scale. A round of a single task is serial work, and is left out.
struct RoundTotals {
  int64_t rounds, tasks;
  double seconds;
};
RoundTotals& round_totals();

class Team {
 public:
  // `poll` runs on the calling thread about ten times a second and may throw to stop the work.
  Team(int threads, std::function<void(double progress)> poll);
  ~Team() { dismiss(); }

  // Runs task(0) to task(count - 1) and rethrows the first exception. Threads take the tasks in
  // that order and finish what they take, so a task may wait for an earlier one that cannot throw.
  void for_each(int64_t count, const std::function<void(int64_t)>& task);
  // Runs task(begin, end) on pieces of [0, count). The pieces do not depend on the thread count.
  void for_ranges(int64_t count, int64_t piece, const std::function<void(int64_t, int64_t)>& task);
  // Calls `poll` if it is due. Rounds do this themselves; a long serial loop must ask.
  void poll_if_due();

  double progress = 0;  // From 0 to 1; set by the caller and handed to `poll`.

 private:
  void serve();
  void take_tasks(bool is_caller);
  void wait_for_workers();
  void dismiss();

  std::function<void(double)> poll_;
  std::chrono::steady_clock::time_point last_poll_ = std::chrono::steady_clock::now();
  std::vector<std::thread> workers_;

  std::mutex mutex_;
  std::condition_variable wake_;
  // Workers join a round only while task_ is set, so one that is descheduled delays nobody.
  const std::function<void(int64_t)>* task_ = nullptr;
  int64_t task_count_ = 0;
  bool dismissed_ = false;
  std::exception_ptr failure_;
  std::atomic<int64_t> round_{0}, next_task_{0}, busy_workers_{0};
};

}  // namespace gfnn
