// Decodes an image: "IM", width, height and depth, then drawing commands with byte operands.
#include <algorithm>
#include <cassert>
#include <cstdint>
#include <cstdio>
#include <memory>
#include <vector>

namespace image {

struct Truncated {};

class Stream {
public:
  Stream(const uint8_t *data, size_t size) : at_(data), left_(size) {}
  bool empty() const { return left_ == 0; }
  uint8_t byte() { return *take(1); }

  const uint8_t *take(size_t n) {
    if (n > left_) throw Truncated{};
    left_ -= n;
    at_ += n;
    return at_ - n;
  }

private:
  const uint8_t *at_;
  size_t left_;
};

template <typename T> class Plane {
public:
  Plane(int width, int height) : width_(width), height_(height), cells_(new T[width * height]()) {}
  int width() const { return width_; }
  int height() const { return height_; }
  T get(int x, int y) const { return cells_[y * width_ + x]; }
  void set(int x, int y, T value) { cells_[y * width_ + x] = value; }

  T *row(int y) {
    assert(y >= 0 && y < height_);
    return &cells_[y * width_];
  }

private:
  int width_, height_;
  std::unique_ptr<T[]> cells_;
};

struct Rect {
  int x, y, width, height;
};

class Decoder {
public:
  Decoder(Stream &in, int width, int height, int depth)
      : in_(in), pixels_(width, height), depth_(depth) {}

  void run() {
    while (!in_.empty()) {
      uint8_t command = in_.byte();
      if (command == 'P') readPalette();
      if (command == 'R') readRow();
      if (command == 'D') drawDot();
      if (command == 'F') fill(readRect());
      if (command == 'I') invert(readRect());
      if (command == 'M') mirror();
      if (command == 'T') thumbnail();
    }
    if (brightness_ == 255) std::fprintf(stderr, "image: blank\n");
  }

private:
  uint32_t colour(uint8_t index) const {
    if (depth_ == 8) return index * 0x010101u;
    return palette_[index]; // BUG palette_index: the index may be beyond the palette
  }

  void readPalette() {
    palette_.resize(std::max<int>(in_.byte(), 2));
    for (uint32_t &entry : palette_) entry = in_.byte() * 0x010101u;
  }

  void readRow() {
    int y = in_.byte();
    // BUG row_number: the row is not checked against the height
    const uint8_t *source = in_.take(pixels_.width());
    std::transform(source, source + pixels_.width(), pixels_.row(y),
                   [this](uint8_t index) { return colour(index); });
  }

  void drawDot() {
    int x = in_.byte(), y = in_.byte();
    // BUG dot_bounds: both comparisons are off by one
    if (x > pixels_.width() || y > pixels_.height()) return;
    pixels_.set(x, y, colour(in_.byte()));
  }

  Rect readRect() {
    Rect rect{in_.byte(), in_.byte(), in_.byte(), in_.byte()};
    rect.width = std::min(rect.width, pixels_.width() - rect.x);
    // BUG rect_height: the height is not clipped as the width is
    return rect;
  }

  template <typename Visit> void forEach(const Rect &rect, Visit visit) {
    for (int y = rect.y; y < rect.y + rect.height; ++y)
      for (int x = rect.x; x < rect.x + rect.width; ++x) visit(x, y);
  }

  void fill(const Rect &rect) {
    uint32_t value = colour(in_.byte());
    forEach(rect, [&](int x, int y) { pixels_.set(x, y, value); });
  }

  void invert(const Rect &rect) {
    forEach(rect, [&](int x, int y) { pixels_.set(x, y, ~pixels_.get(x, y)); });
  }

  // Reflects the rows above an axis into the rows below it.
  void mirror() {
    int axis = in_.byte();
    if (axis >= pixels_.height()) return;
    // BUG mirror_rows: there may be fewer rows below the axis than above it
    for (int i = 1; i <= axis; ++i)
      std::copy_n(pixels_.row(axis - i), pixels_.width(), pixels_.row(axis + i));
  }

  void thumbnail() {
    int step = in_.byte();
    if (step == 0) return;
    // BUG empty_thumbnail: a step larger than the image leaves no samples
    int columns = pixels_.width() / step, rows = pixels_.height() / step;
    int sum = 0;
    forEach({0, 0, columns, rows},
            [&](int x, int y) { sum += pixels_.get(x * step, y * step) & 255; });
    brightness_ = sum / (columns * rows);
  }

  Stream &in_;
  Plane<uint32_t> pixels_;
  int depth_, brightness_ = 0;
  std::vector<uint32_t> palette_{0, 0xffffff};
};

void decode(Stream in) {
  if (in.byte() != 'I' || in.byte() != 'M') return;
  int width = in.byte(), height = in.byte(), depth = in.byte();
  if (width && height) Decoder(in, width, height, depth).run();
}

} // namespace image

extern "C" int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
  try {
    image::decode({data, size});
  } catch (const image::Truncated &) {
  }
  return 0;
}
