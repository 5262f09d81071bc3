// Compiles the first line of the input as a regular expression and looks for it in the rest.
#include <array>
#include <bitset>
#include <cassert>
#include <cstdint>
#include <cstdio>
#include <stdexcept>
#include <string>
#include <string_view>
#include <vector>

namespace {

struct PatternError : std::runtime_error {
  using std::runtime_error::runtime_error;
};

enum class Op { Set, Split, Jump, Save, Backref, Match };
using CharSet = std::bitset<256>;
constexpr int kMaxGroups = 10;

struct Instruction {
  Op op;
  int arg = 0; // a relative target, a slot or a group
  CharSet set = {};
};
using Code = std::vector<Instruction>;

void append(Code &to, const Code &from) {
  if (to.size() + from.size() > 2000) throw PatternError("pattern too large");
  to.insert(to.end(), from.begin(), from.end());
}

int length(const Code &code) { return static_cast<int>(code.size()); }

class Compiler {
public:
  explicit Compiler(std::string_view text) : text_(text) {}

  Code compile() {
    Code code = alternation();
    if (!text_.empty()) throw PatternError("unmatched )");
    code.push_back({Op::Match});
    return code;
  }

private:
  bool at(char c) const { return !text_.empty() && text_.front() == c; }
  bool accept(char c) { return at(c) && take() == c; }
  bool atDigit() const { return !text_.empty() && text_[0] >= '0' && text_[0] <= '9'; }

  char take() {
    if (text_.empty()) throw PatternError("pattern cut short");
    char c = text_.front();
    text_.remove_prefix(1);
    return c;
  }

  int number() {
    int value = 0;
    while (atDigit())
      if ((value = value * 10 + (take() - '0')) > 255) throw PatternError("count too large");
    return value;
  }

  Code alternation() {
    // BUG deep_pattern: nothing limits the depth of the recursion
    Code left;
    while (!text_.empty() && !at('|') && !at(')')) append(left, repetition());
    if (!accept('|')) return left;
    Code right = alternation(), code{{Op::Split, length(left) + 2}};
    append(code, left);
    code.push_back({Op::Jump, length(right) + 1});
    append(code, right);
    return code;
  }

  Code repetition() {
    Code body = atom();
    if (accept('*')) return repeat(body, 0, -1);
    if (accept('+')) return repeat(body, 1, -1);
    if (accept('?')) return repeat(body, 0, 1);
    if (!accept('{')) return body;
    int low = number(), high = !accept(',') ? low : atDigit() ? number() : -1;
    // BUG reversed_counts: {5,2} is not refused
    if (!accept('}')) throw PatternError("bad counts");
    return repeat(body, low, high);
  }

  static Code repeat(const Code &body, int low, int high) {
    assert(high < 0 || low <= high);
    Code code, optional{{Op::Split, length(body) + (high < 0 ? 2 : 1)}};
    append(optional, body);
    if (high < 0) optional.push_back({Op::Jump, -length(optional)});
    for (int i = 0; i < (high < 0 ? low + 1 : high); i++) append(code, i < low ? body : optional);
    return code;
  }

  Code atom() {
    if (accept('(')) return group();
    if (accept('[')) return {{Op::Set, 0, bracket()}};
    if (accept('.')) return {{Op::Set, 0, CharSet().set()}};
    if (accept('\\') && atDigit()) return {{Op::Backref, take() - '0'}};
    return {{Op::Set, 0, CharSet().set(static_cast<unsigned char>(take()))}};
  }

  Code group() {
    // BUG many_groups: the number is not compared with kMaxGroups
    int index = accept('?') && accept(':') ? 0 : ++groups_;
    Code inner = alternation(), code{{Op::Save, 2 * index}};
    if (!accept(')')) throw PatternError("unmatched (");
    if (index == 0) return inner;
    append(code, inner);
    code.push_back({Op::Save, 2 * index + 1});
    return code;
  }

  CharSet bracket() {
    CharSet set;
    bool negated = accept('^');
    do {
      // BUG signed_range: bytes from 0x80 up become negative
      int first = take(), last = accept('-') ? take() : first;
      for (int c = first; c <= last; c++) set.set(c);
    } while (!accept(']'));
    return negated ? ~set : set;
  }

  std::string_view text_;
  int groups_ = 0;
};

class Matcher {
public:
  Matcher(const Code &code, std::string_view subject) : code_(code), subject_(subject) {}

  bool search() {
    slots_.fill(std::string_view::npos);
    for (size_t start = 0; start <= subject_.size(); start++)
      if (run(0, start)) return true;
    return false;
  }

private:
  bool run(int pc, size_t pos) {
    for (;;) {
      const Instruction &step = code_[pc];
      switch (step.op) {
      case Op::Set:
        if (pos == subject_.size() || !step.set[static_cast<uint8_t>(subject_[pos])]) return false;
        pos++, pc++;
        break;
      case Op::Split:
        // BUG empty_loop: a loop may come round to the same place without consuming anything
        if (run(pc + 1, pos)) return true;
        [[fallthrough]];
      case Op::Jump:
        pc += step.arg;
        break;
      case Op::Save: {
        size_t before = slots_[step.arg];
        slots_[step.arg] = pos;
        if (run(pc + 1, pos)) return true;
        slots_[step.arg] = before;
        return false;
      }
      case Op::Backref: {
        size_t begin = slots_[2 * step.arg], end = slots_[2 * step.arg + 1];
        // BUG unset_group: the group may not have matched
        std::string_view text = subject_.substr(begin, end - begin);
        if (subject_.substr(pos, text.size()) != text) return false;
        pos += text.size(), pc++;
        break;
      }
      case Op::Match:
        return true;
      }
    }
  }

  const Code &code_;
  std::string_view subject_;
  std::array<size_t, 2 * kMaxGroups> slots_;
};

} // namespace

extern "C" int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
  std::string_view input(reinterpret_cast<const char *>(data), size);
  size_t newline = input.find('\n');
  std::string_view subject = newline == input.npos ? "" : input.substr(newline + 1, 16);
  try {
    Code code = Compiler(input.substr(0, newline)).compile();
    std::fprintf(stderr, "pattern: %s\n", Matcher(code, subject).search() ? "found" : "absent");
  } catch (const PatternError &error) {
    std::fprintf(stderr, "pattern: %s\n", error.what());
  }
  return 0;
}
