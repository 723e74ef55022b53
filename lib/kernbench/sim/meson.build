sources = files('event_queue.cpp', 'frame_pool.cpp', 'simulation.cpp')
headers = files(
  'asio.hpp', 'event.hpp', 'event_queue.hpp', 'executor.hpp', 'frame_pool.hpp', 'intrusive_list.hpp', 'process.hpp', 'queue.hpp', 'ring.hpp',
  'resource.hpp', 'simulation.hpp', 'task.hpp',
)
