// Loads a mesh in a dialect of Wavefront OBJ, and computes the area of each group.
#include <algorithm>
#include <cassert>
#include <charconv>
#include <cmath>
#include <cstdint>
#include <cstdio>
#include <memory>
#include <stdexcept>
#include <string>
#include <string_view>
#include <vector>

namespace mesh {
struct ParseError : std::runtime_error {
  using std::runtime_error::runtime_error;
};

struct Vec3 {
  float x, y, z;
  Vec3 operator-(const Vec3 &o) const { return {x - o.x, y - o.y, z - o.z}; }
  Vec3 cross(const Vec3 &o) const {
    return {y * o.z - z * o.y, z * o.x - x * o.z, x * o.y - y * o.x};
  }
  float length() const { return std::sqrt(x * x + y * y + z * z); }
};

struct Material {
  std::string name;
  uint8_t color[3] = {255, 255, 255};
};

struct Triangle {
  Vec3 a, b, c;
  uint8_t red;
  float area() const { return (b - a).cross(c - a).length() / 2; }
};

struct Group {
  std::string name;
  std::vector<Triangle> triangles;
};

using Fields = std::vector<std::string_view>;

Fields split(std::string_view text, const char *separators) {
  Fields fields;
  size_t start = text.find_first_not_of(separators);
  while (start != text.npos) {
    size_t end = text.find_first_of(separators, start);
    fields.push_back(text.substr(start, end - start));
    start = text.find_first_not_of(separators, end);
  }
  return fields;
}

template <typename T> T parse(std::string_view field) {
  T value{};
  auto result = std::from_chars(field.data(), field.data() + field.size(), value);
  if (result.ec != std::errc()) throw ParseError("bad number: " + std::string(field));
  return value;
}

Vec3 parse_vector(const Fields &fields) {
  // BUG short_vector: the line may have fewer than three numbers
  return {parse<float>(fields[1]), parse<float>(fields[2]), parse<float>(fields[3])};
}

uint8_t to_channel(float intensity) {
  // BUG color_range: the intensity is not clamped before the conversion
  return static_cast<uint8_t>(intensity * 255);
}

class Loader {
public:
  std::vector<Group> load(std::string_view text) {
    for (std::string_view line : split(text, "\r\n")) {
      Fields fields = split(line.substr(0, line.find('#')), " \t");
      if (!fields.empty()) statement(fields);
    }
    return std::move(groups_);
  }

private:
  void statement(const Fields &fields) {
    std::string_view keyword = fields[0];
    if (keyword == "v")
      positions_.push_back(parse_vector(fields));
    else if (keyword == "vn")
      normals_.push_back(parse_vector(fields));
    else if (keyword == "f")
      face(fields);
    else if (keyword == "strip")
      strip(fields);
    else if (keyword == "Kd")
      diffuse(parse_vector(fields));
    else if (fields.size() < 2)
      throw ParseError("missing argument");
    else if (keyword == "g" || keyword == "o")
      groups_.push_back({std::string(fields[1]), {}});
    else if (keyword == "newmtl")
      define_material(fields[1]);
    else if (keyword == "usemtl")
      use_material(fields[1]);
    else if (keyword == "count")
      size_hint(fields);
  }

  // "count VERTICES [TRIANGLES]", which exporters write to save reallocations.
  void size_hint(const Fields &fields) {
    // BUG size_hint: the counts in the file are trusted
    auto count = [&](size_t i) { return parse<size_t>(fields[i]); };
    positions_.reserve(count(1));
    if (fields.size() > 2) groups_.back().triangles.reserve(count(2));
  }

  void define_material(std::string_view name) {
    auto material = std::make_unique<Material>();
    material->name = name;
    for (auto &old : materials_) {
      if (old->name != name) continue;
      // BUG redefined_material: current_ may still point to the material that is replaced
      old = std::move(material);
      editing_ = old.get();
      return;
    }
    editing_ = materials_.emplace_back(std::move(material)).get();
  }

  void use_material(std::string_view name) {
    auto found = std::find_if(materials_.begin(), materials_.end(),
                              [&](const auto &material) { return material->name == name; });
    if (found == materials_.end()) throw ParseError("unknown material");
    current_ = found->get();
  }

  void diffuse(Vec3 rgb) {
    if (!editing_) throw ParseError("Kd outside a material");
    editing_->color[0] = to_channel(rgb.x);
    editing_->color[1] = to_channel(rgb.y);
    editing_->color[2] = to_channel(rgb.z);
  }

  // Indices start at 1, and negative ones count back from the latest element.
  static Vec3 lookup(const std::vector<Vec3> &pool, std::string_view field) {
    long index = parse<int>(field), size = pool.size();
    // BUG relative_index: a negative index may reach before the first element
    if (index == 0 || index > size) throw ParseError("index out of range");
    return pool[index > 0 ? index - 1 : size + index];
  }

  Vec3 corner(std::string_view field) const {
    size_t slashes = field.find("//");
    if (slashes != field.npos && lookup(normals_, field.substr(slashes + 2)).length() == 0)
      throw ParseError("zero normal");
    return lookup(positions_, field);
  }

  void emit(Vec3 a, Vec3 b, Vec3 c) {
    groups_.back().triangles.push_back({a, b, c, current_ ? current_->color[0] : uint8_t{255}});
  }

  void triangulate(const std::vector<Vec3> &polygon) {
    assert(polygon.size() >= 3);
    for (size_t i = 2; i < polygon.size(); i++) emit(polygon[0], polygon[i - 1], polygon[i]);
  }

  void face(const Fields &fields) {
    if (fields.size() < 4) throw ParseError("a face needs three corners");
    std::vector<Vec3> polygon;
    for (size_t i = 1; i < fields.size(); i++) polygon.push_back(corner(fields[i]));
    auto same = [](Vec3 a, Vec3 b) { return (a - b).length() == 0; };
    polygon.erase(std::unique(polygon.begin(), polygon.end(), same), polygon.end());
    // BUG collapsed_face: fewer than three corners may be left
    triangulate(polygon);
  }

  void strip(const Fields &fields) {
    for (size_t i = 3; i < fields.size(); i++)
      emit(corner(fields[i - 2]), corner(fields[i - 1]), corner(fields[i]));
  }

  std::vector<Vec3> positions_, normals_;
  std::vector<Group> groups_{Group{"default", {}}};
  std::vector<std::unique_ptr<Material>> materials_;
  Material *current_ = nullptr, *editing_ = nullptr;
};
} // namespace mesh

extern "C" int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
  try {
    for (const auto &group : mesh::Loader().load({reinterpret_cast<const char *>(data), size})) {
      float area = 0;
      for (const auto &triangle : group.triangles) area += triangle.area();
      if (!std::isfinite(area)) std::fprintf(stderr, "%s has no finite area\n", group.name.c_str());
    }
  } catch (const mesh::ParseError &) {
  }
  return 0;
}
