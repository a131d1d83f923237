#include "store/sqlite/owners_file.hpp"

#include "support/async/on_exit.hpp"
#include "support/posix/random.hpp"

#include <cerrno>
#include <fcntl.h>
#include <limits>
#include <system_error>

namespace libagent::sqlite {
namespace {

constexpr std::int64_t writer_byte = 0;
constexpr std::int64_t waiters_byte = 1;  // Connections that wait for `writer_byte` share a lock on it.
constexpr std::int64_t first_owner_byte = 2;

std::int64_t make_owner_number() {
  return first_owner_byte +
         static_cast<std::int64_t>(get_random_uint64() % (std::numeric_limits<off_t>::max() - first_owner_byte));
}

struct flock make_byte_lock(std::int64_t offset, short type) {
  struct flock lock{};
  lock.l_type = type;
  lock.l_whence = SEEK_SET;
  lock.l_start = offset;
  lock.l_len = 1;
  return lock;
}

bool set_byte_lock(const Descriptor& file, std::int64_t offset, short type) {
  auto lock = make_byte_lock(offset, type);
  return ::fcntl(file.get(), F_OFD_SETLK, &lock) == 0;
}

}  // namespace

OwnersFile::OwnersFile(const std::string& path, mode_t mode)
    : number_(make_owner_number()), file_(::open(path.c_str(), O_RDWR | O_CREAT | O_CLOEXEC | O_NOFOLLOW, mode)) {
  if (file_.get() < 0 || !set_byte_lock(file_, number_, F_WRLCK)) {
    const int cause = errno;
    throw std::system_error(cause, std::generic_category(), "cannot lock " + path);
  }
}

bool OwnersFile::is_locked_by_another(std::int64_t offset) const {
  auto lock = make_byte_lock(offset, F_WRLCK);
  return ::fcntl(file_.get(), F_OFD_GETLK, &lock) != 0 || lock.l_type != F_UNLCK;
}

bool OwnersFile::is_owner_alive(std::int64_t number) const {
  return number == number_ || (number >= first_owner_byte && is_locked_by_another(number));
}

bool OwnersFile::try_lock_writes() {
  if (set_byte_lock(file_, writer_byte, F_WRLCK)) return true;
  const int cause = errno;
  if (cause == EAGAIN || cause == EACCES || cause == EINTR) return false;
  throw std::system_error(cause, std::generic_category(), "cannot lock the store's -owners file");
}

bool OwnersFile::lock_writes(const std::function<bool()>& wait) {
  // A busy connection would otherwise take the lock again before any waiter's next attempt. Its delay is bounded, so
  // that a suspended waiter blocks nobody.
  constexpr int max_yields = 4;
  for (int yields = 0; yields < max_yields && is_locked_by_another(waiters_byte); ++yields) {
    if (!wait()) return false;
  }
  if (try_lock_writes()) return true;
  set_byte_lock(file_, waiters_byte, F_RDLCK);
  const OnExit stop_waiting([this] { set_byte_lock(file_, waiters_byte, F_UNLCK); });
  while (wait()) {
    if (try_lock_writes()) return true;
  }
  return false;
}

// NOLINTNEXTLINE(readability-make-member-function-const): it changes the file's locks
void OwnersFile::unlock_writes() noexcept { set_byte_lock(file_, writer_byte, F_UNLCK); }

}  // namespace libagent::sqlite
