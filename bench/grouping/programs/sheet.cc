// Evaluates a spreadsheet given as lines such as "A1=2" and "B1=SUM(A1:A9)*3".
#include <algorithm>
#include <cmath>
#include <cstdint>
#include <map>
#include <numeric>
#include <sstream>
#include <stdexcept>
#include <string>
#include <variant>
#include <vector>

namespace sheet {
struct Error : std::runtime_error {
  using std::runtime_error::runtime_error;
};
using Value = std::variant<double, std::string>;
using Address = std::pair<int, int>; // column, row

double number(const Value &value) {
  if (auto *n = std::get_if<double>(&value)) return *n;
  throw Error("#VALUE!");
}

int integer(const Value &value) {
  if (!(std::fabs(number(value)) < 1e9)) throw Error("#NUM!");
  return static_cast<int>(number(value));
}

std::string text(const Value &value) {
  if (auto *s = std::get_if<std::string>(&value)) return *s;
  return std::to_string(number(value));
}

Address parse_address(const std::string &name) {
  size_t i = 0;
  int column = 0;
  // BUG column_overflow: a long run of letters overflows the column
  while (i < name.size() && isupper(name[i] & 255)) column = column * 26 + (name[i++] - 'A' + 1);
  if (i == 0 || i == name.size() || !isdigit(name[i] & 255)) throw Error("#NAME?");
  // BUG row_range: stoi throws when the row does not fit an int
  return {column, std::stoi(name.substr(i))};
}

Value call(const std::string &name, std::vector<Value> &args) {
  auto less = [](const Value &a, const Value &b) { return number(a) < number(b); };
  auto add = [](double sum, const Value &value) { return sum + number(value); };
  if (name == "SUM") return std::accumulate(args.begin(), args.end(), 0.0, add);
  if (name == "MIN" || name == "MAX") {
    // BUG empty_extreme: there may be no values at all
    auto [low, high] = std::minmax_element(args.begin(), args.end(), less);
    return number(name == "MIN" ? *low : *high);
  }
  if (name == "LEN" && args.size() == 1) return static_cast<double>(text(args[0]).size());
  if (name == "MID" && args.size() == 3) {
    // BUG mid_start: the start may lie outside the text
    return text(args[0]).substr(integer(args[1]) - 1, integer(args[2]));
  }
  if (name == "MOD" && args.size() == 2) {
    // BUG mod_zero: the divisor may be zero
    return static_cast<double>(integer(args[0]) % integer(args[1]));
  }
  throw Error("#NAME?");
}

struct Sheet {
  std::map<Address, std::string> formulas;
  std::map<Address, Value> values;
  Value evaluate(Address address);
};

class Parser {
public:
  Parser(Sheet &sheet, const std::string &source) : sheet_(sheet), source_(source) {}

  Value formula() {
    Value result = expression();
    if (pos_ != source_.size()) throw Error("trailing characters");
    return result;
  }

private:
  bool accept(char c) {
    while (source_[pos_] == ' ') pos_++;
    if (source_[pos_] != c) return false;
    pos_++;
    return true;
  }

  void expect(char c) {
    if (!accept(c)) throw Error(std::string("expected ") + c);
  }

  std::string word() {
    size_t start = pos_;
    while (isalnum(source_[pos_] & 255)) pos_++;
    return source_.substr(start, pos_ - start);
  }

  Value expression() {
    if (++depth_ > 64) throw Error("nested too deeply");
    Value left = term();
    for (;;) {
      if (accept('+'))
        left = number(left) + number(term());
      else if (accept('-'))
        left = number(left) - number(term());
      else if (accept('&'))
        left = text(left) + text(term());
      else
        break;
    }
    depth_--;
    return left;
  }

  Value term() {
    Value left = primary();
    while (accept('*')) left = number(left) * number(primary());
    return left;
  }

  void argument(std::vector<Value> &args) {
    size_t start = pos_;
    std::string first = word();
    if (!accept(':')) {
      pos_ = start;
      return args.push_back(expression());
    }
    Address from = parse_address(first), to = parse_address(word());
    for (const auto &[at, formula] : sheet_.formulas) {
      if (at.first < from.first || at.first > to.first) continue;
      if (at.second >= from.second && at.second <= to.second) args.push_back(sheet_.evaluate(at));
    }
  }

  Value primary() {
    if (accept('(')) {
      Value inner = expression();
      expect(')');
      return inner;
    }
    if (accept('"')) {
      size_t start = pos_, end = source_.find('"', start);
      if (end == std::string::npos) throw Error("unterminated text");
      pos_ = end + 1;
      return source_.substr(start, end - start);
    }
    if (isdigit(source_[pos_] & 255)) {
      char *end;
      double literal = std::strtod(&source_[pos_], &end);
      pos_ = end - source_.data();
      return literal;
    }
    std::string name = word();
    if (!accept('(')) return sheet_.evaluate(parse_address(name));
    std::vector<Value> args;
    if (!accept(')')) {
      do argument(args);
      while (accept(','));
      expect(')');
    }
    return call(name, args);
  }

  Sheet &sheet_;
  const std::string &source_;
  size_t pos_ = 0, depth_ = 0;
};

Value Sheet::evaluate(Address address) {
  if (auto known = values.find(address); known != values.end()) return known->second;
  auto cell = formulas.find(address);
  if (cell == formulas.end()) return 0.0;
  // BUG circular_reference: cells that are being evaluated are not tracked
  Value result = Parser(*this, cell->second).formula();
  return values[address] = result;
}
} // namespace sheet

extern "C" int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
  std::istringstream input(std::string(data, data + size));
  sheet::Sheet book;
  try {
    for (std::string line; std::getline(input, line);) {
      size_t equals = line.find('=');
      if (equals == std::string::npos) continue;
      book.formulas[sheet::parse_address(line.substr(0, equals))] = line.substr(equals + 1);
    }
    for (const auto &cell : book.formulas) book.evaluate(cell.first);
  } catch (const sheet::Error &) {
  }
  return 0;
}
