// Builds a tree from XML-like text, with entities, comments and references between elements.
#include <algorithm>
#include <cctype>
#include <cstdint>
#include <cstdio>
#include <map>
#include <memory>
#include <stdexcept>
#include <string>
#include <string_view>
#include <vector>

namespace tags {

struct SyntaxError : std::runtime_error {
  using std::runtime_error::runtime_error;
};

struct Element {
  std::string name, text;
  std::map<std::string, std::string> attributes;
  std::vector<std::unique_ptr<Element>> children;

  const std::string *attribute(const std::string &key) const {
    auto found = attributes.find(key);
    return found == attributes.end() ? nullptr : &found->second;
  }
};

class Builder {
public:
  explicit Builder(std::string_view source) : source_(source) {}

  const Element &build() {
    while (!done()) {
      if (accept("<!--"))
        skipComment();
      else if (accept("<!ENTITY"))
        declareEntity();
      else if (accept("</"))
        closeTag();
      else if (accept("<"))
        openTag();
      else
        open_.back()->text += expand(until('<'));
    }
    if (open_.size() > 1) throw SyntaxError("unclosed element");
    resolve(root_);
    return root_;
  }

private:
  static constexpr size_t kMaxDepth = 200, kMaxText = 1 << 16;

  bool done() const { return pos_ >= source_.size(); }

  bool accept(std::string_view token) {
    if (source_.substr(pos_, token.size()) != token) return false;
    pos_ += token.size();
    return true;
  }

  void expect(std::string_view token) {
    if (!accept(token)) throw SyntaxError("expected " + std::string(token));
  }

  void skipSpace() {
    while (!done() && std::isspace(static_cast<unsigned char>(source_[pos_]))) pos_++;
  }

  std::string_view until(char stop) {
    size_t start = pos_;
    pos_ = std::min(source_.find(stop, pos_), source_.size());
    return source_.substr(start, pos_ - start);
  }

  std::string name() {
    skipSpace();
    size_t start = pos_;
    while (!done() && std::isalnum(static_cast<unsigned char>(source_[pos_]))) pos_++;
    if (pos_ == start) throw SyntaxError("expected a name");
    return std::string(source_.substr(start, pos_ - start));
  }

  std::string_view quoted() {
    skipSpace();
    // BUG value_at_end: the input may end before the quote
    char quote = source_[pos_++];
    if (quote != '"' && quote != '\'') throw SyntaxError("expected a quote");
    std::string_view value = until(quote);
    expect({&quote, 1});
    return value;
  }

  void skipComment() {
    // BUG open_comment: npos + 3 wraps round to the start of the input
    pos_ = source_.find("-->", pos_) + 3;
  }

  void declareEntity() {
    std::string key = name();
    entities_[key] = quoted();
    skipSpace();
    expect(">");
  }

  std::string reference(const std::string &key) {
    if (key.size() > 1 && key[0] == '#') {
      // BUG character_number: stoi throws on what is not a number that fits
      int code = key[1] == 'x' ? std::stoi(key.substr(2), nullptr, 16) : std::stoi(key.substr(1));
      return std::string(1, code > 0 && code < 128 ? static_cast<char>(code) : '?');
    }
    auto found = entities_.find(key);
    if (found == entities_.end()) throw SyntaxError("unknown entity " + key);
    // BUG entity_cycle: an entity may refer to itself
    return expand(found->second);
  }

  std::string expand(std::string_view raw) {
    std::string out;
    for (size_t amp; (amp = raw.find('&')) != raw.npos;) {
      size_t end = raw.find(';', amp);
      if (end == raw.npos) throw SyntaxError("unclosed reference");
      out += raw.substr(0, amp);
      out += reference(std::string(raw.substr(amp + 1, end - amp - 1)));
      if (out.size() > kMaxText) throw SyntaxError("text too long");
      raw.remove_prefix(end + 1);
    }
    return out += raw;
  }

  void openTag() {
    if (open_.size() > kMaxDepth) throw SyntaxError("nested too deeply");
    Element &element = *open_.back()->children.emplace_back(std::make_unique<Element>());
    element.name = name();
    open_.push_back(&element);
    for (skipSpace(); !accept(">"); skipSpace()) {
      if (accept("/>")) return finish();
      std::string key = name();
      expect("=");
      element.attributes[key] = expand(quoted());
      if (key == "id") ids_[element.attributes[key]] = &element;
    }
  }

  void closeTag() {
    // "</>" closes the innermost element, whatever its name.
    if (!accept(">")) {
      if (name() != open_.back()->name) throw SyntaxError("mismatched end tag");
      expect(">");
    }
    // BUG close_root: there may be no element to close
    finish();
  }

  void finish() {
    Element *element = open_.back();
    open_.pop_back();
    // BUG dropped_id: ids_ keeps pointers to the elements that are dropped
    if (element->attribute("hidden")) open_.back()->children.pop_back();
  }

  void resolve(Element &element) {
    if (element.name == "use") {
      // BUG missing_ref: the attribute may be absent
      auto found = ids_.find(*element.attribute("ref"));
      if (found == ids_.end()) throw SyntaxError("unknown id");
      const Element &original = *found->second;
      element.attributes.insert(original.attributes.begin(), original.attributes.end());
      if (element.text.empty()) element.text = original.text;
    }
    for (auto &child : element.children) resolve(*child);
  }

  std::string_view source_;
  size_t pos_ = 0;
  Element root_;
  std::vector<Element *> open_{&root_};
  std::map<std::string, Element *> ids_;
  std::map<std::string, std::string> entities_{{"lt", "<"}, {"gt", ">"}, {"amp", "&#38;"}};
};

} // namespace tags

extern "C" int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
  try {
    tags::Builder builder({reinterpret_cast<const char *>(data), size});
    std::fprintf(stderr, "tags: %zu at the top\n", builder.build().children.size());
  } catch (const tags::SyntaxError &error) {
    std::fprintf(stderr, "tags: %s\n", error.what());
  }
  return 0;
}
