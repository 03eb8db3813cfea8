#include "support/team.h"

#include <algorithm>
#include <utility>

#ifdef __linux__
#include <pthread.h>
#include <sched.h>
#endif

namespace gfnn {

using Clock = std::chrono::steady_clock;
constexpr auto kPollInterval = std::chrono::milliseconds(100);
// Rounds follow each other within microseconds; a sleeping worker would miss most of a short one.
constexpr auto kStayAwake = std::chrono::microseconds(300);

// Linux may queue a new thread behind its creator while other cores sleep, and then takes many
// milliseconds to move it. Forbidding this core for a moment moves it at once. A failure costs
// only that time.
static void move_off_this_core([[maybe_unused]] std::thread& worker) {
#ifdef __linux__
  cpu_set_t allowed;
  const int core = sched_getcpu();
  if (core < 0 || sched_getaffinity(0, sizeof allowed, &allowed) != 0) return;
  cpu_set_t others = allowed;
  CPU_CLR(core, &others);
  if (pthread_setaffinity_np(worker.native_handle(), sizeof others, &others) == 0)
    pthread_setaffinity_np(worker.native_handle(), sizeof allowed, &allowed);
#endif
}

RoundTotals& round_totals() {
  thread_local RoundTotals totals{};
  return totals;
}

Team::Team(int threads, std::function<void(double)> poll) : poll_(std::move(poll)) {
  try {
    for (int worker = 1; worker < threads; ++worker) {
      move_off_this_core(workers_.emplace_back([this] { serve(); }));
    }
  } catch (...) {
    dismiss();
    throw;
  }
}

void Team::for_each(int64_t count, const std::function<void(int64_t)>& task) {
  if (count == 1) {
    task(0);
    poll_if_due();
    return;
  }
  const auto start = Clock::now();
  {
    std::lock_guard lock(mutex_);
    task_ = &task;
    task_count_ = count;
    next_task_ = 0;
    ++round_;
  }
  wake_.notify_all();
  take_tasks(/*is_caller=*/true);
  wait_for_workers();
  RoundTotals& totals = round_totals();
  ++totals.rounds;
  totals.tasks += count;
  totals.seconds += std::chrono::duration<double>(Clock::now() - start).count();
  if (failure_) std::rethrow_exception(std::exchange(failure_, nullptr));
}

void Team::for_ranges(int64_t count, int64_t piece,
                      const std::function<void(int64_t, int64_t)>& task) {
  const auto run_piece = [&](int64_t index) {
    task(index * piece, std::min(count, (index + 1) * piece));
  };
  for_each((count + piece - 1) / piece, std::cref(run_piece));
}

void Team::poll_if_due() {
  if (Clock::now() - last_poll_ < kPollInterval) return;
  poll_(progress);
  last_poll_ = Clock::now();
}

// A worker's life: wait for a round, take tasks from it, and wait again.
void Team::serve() {
  int64_t last_round = 0;
  while (true) {
    const auto bedtime = Clock::now() + kStayAwake;
    while (round_ == last_round && Clock::now() < bedtime) std::this_thread::yield();
    {
      std::unique_lock lock(mutex_);
      wake_.wait(lock, [&] { return round_ != last_round; });
      if (dismissed_) return;
      last_round = round_;
      if (!task_) continue;  // The round ended before this worker woke.
      ++busy_workers_;
    }
    take_tasks(/*is_caller=*/false);
    --busy_workers_;
  }
}

void Team::take_tasks(bool is_caller) {
  try {
    for (int64_t index = next_task_++; index < task_count_; index = next_task_++) {
      (*task_)(index);
      if (is_caller) poll_if_due();
    }
  } catch (...) {
    next_task_ = task_count_;  // Nobody starts another task.
    std::lock_guard lock(mutex_);
    if (!failure_) failure_ = std::current_exception();
  }
}

// Ends the round. Workers join under the lock, so a count of zero under the lock is final.
void Team::wait_for_workers() {
  while (true) {
    while (busy_workers_ > 0) std::this_thread::yield();
    std::lock_guard lock(mutex_);
    if (busy_workers_ == 0) {
      task_ = nullptr;
      return;
    }
  }
}

void Team::dismiss() {
  {
    std::lock_guard lock(mutex_);
    dismissed_ = true;
    ++round_;
  }
  wake_.notify_all();
  for (auto& worker : workers_) worker.join();
}

}  // namespace gfnn
