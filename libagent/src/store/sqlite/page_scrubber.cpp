#include "store/sqlite/page_scrubber.hpp"

#include "store/sqlite/store_file.hpp"

#include <boost/endian/conversion.hpp>

#include <algorithm>
#include <span>
#include <vector>

namespace libagent::sqlite {
namespace {

// From the "B-tree Pages" section of SQLite's file format.
constexpr unsigned char index_leaf_type = 0x0a;
constexpr unsigned char table_leaf_type = 0x0d;
constexpr std::size_t leaf_header_bytes = 8;
constexpr std::size_t min_page_bytes = 512;
// Overflow and freelist pages start with a page number, whose first byte is below a leaf's type in a file of this size.
constexpr sqlite3_int64 max_page_count = 0x08000000;

// Returns the bytes between a leaf's cell pointers and its cells, or none for any other page.
std::span<const unsigned char> find_unallocated_region(std::span<const unsigned char> page) {
  if (page.size() < min_page_bytes || (page[0] != index_leaf_type && page[0] != table_leaf_type)) return {};
  const std::size_t begin = leaf_header_bytes + 2 * std::size_t{boost::endian::load_big_u16(&page[3])};
  const std::size_t end = boost::endian::load_big_u16(&page[5]);
  if (begin >= end || end > page.size()) return {};
  return page.subspan(begin, end - begin);
}

}  // namespace

void PageScrubber::attach(const Database& database) {
  sqlite3_file* file = get_main_file(database);
  original_methods_ = file->pMethods;
  methods_ = *original_methods_;
  methods_.xWrite = write_scrubbed;
  file->pMethods = &methods_;
}

int PageScrubber::write_scrubbed(sqlite3_file* file, const void* bytes, int size, sqlite3_int64 offset) try {
  static_assert(std::is_standard_layout_v<PageScrubber>);
  const sqlite3_io_methods& original = *reinterpret_cast<const PageScrubber*>(file->pMethods)->original_methods_;
  const std::span page(static_cast<const unsigned char*>(bytes), static_cast<std::size_t>(size));
  const auto region = find_unallocated_region(page);
  sqlite3_int64 file_size = 0;
  const bool needs_scrubbing = std::ranges::any_of(region, [](unsigned char byte) { return byte != 0; }) &&
                               offset % size == 0 && original.xFileSize(file, &file_size) == SQLITE_OK &&
                               std::max(file_size, offset) / size < max_page_count;
  if (!needs_scrubbing) return original.xWrite(file, bytes, size, offset);
  std::vector<unsigned char> scrubbed(page.begin(), page.end());
  std::fill_n(scrubbed.begin() + (region.data() - page.data()), region.size(), 0);
  return original.xWrite(file, scrubbed.data(), size, offset);
} catch (const std::bad_alloc&) {
  return SQLITE_IOERR_NOMEM;
}

}  // namespace libagent::sqlite
