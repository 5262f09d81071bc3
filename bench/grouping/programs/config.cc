// Parses a configuration such as {name:"a",ports:[80,443]} and checks its settings.
#include <cctype>
#include <cstdint>
#include <cstdio>
#include <map>
#include <memory>
#include <stdexcept>
#include <string>
#include <variant>
#include <vector>

namespace config {

struct Error : std::runtime_error {
  using std::runtime_error::runtime_error;
};

struct Value;
using ValuePtr = std::unique_ptr<Value>;
using List = std::vector<ValuePtr>;
using Table = std::map<std::string, ValuePtr>;

struct Value {
  std::variant<int, std::string, List, Table> content;
  template <typename T> bool is() const { return std::holds_alternative<T>(content); }
  template <typename T> const T &as() const { return std::get<T>(content); }
};

template <typename T> ValuePtr makeValue(T content) {
  auto value = std::make_unique<Value>();
  value->content = std::move(content);
  return value;
}

class Parser {
public:
  Parser(const char *begin, const char *end) : at_(begin), end_(end) {}

  ValuePtr parseValue() {
    // BUG nesting_depth: nothing limits the nesting
    if (accept('[')) return makeValue(parseList());
    if (accept('{')) return makeValue(parseTable());
    if (accept('"')) return makeValue(parseString());
    return makeValue(parseNumber());
  }

private:
  bool done() const { return at_ >= end_; }
  char next() { return *at_++; }

  bool accept(char c) {
    if (done() || *at_ != c) return false;
    ++at_;
    return true;
  }

  template <typename Predicate> std::string takeWhile(Predicate wanted) {
    std::string text;
    while (!done() && wanted(static_cast<unsigned char>(*at_))) text += next();
    return text;
  }

  int parseNumber() {
    std::string digits = takeWhile([](int c) { return std::isdigit(c) || c == '-'; });
    if (digits.empty()) throw Error("expected a value");
    return std::stoi(digits); // BUG number_errors: what stoi throws is not turned into Error
  }

  std::string parseString() {
    std::string text;
    while (!accept('"')) {
      if (done()) throw Error("unterminated string");
      char c = next();
      if (c == '\\') c = next(); // BUG trailing_escape: the input may end after the backslash
      text += c;
    }
    return text;
  }

  List parseList() {
    List list;
    while (!accept(']')) {
      list.push_back(parseValue());
      accept(',');
    }
    return list;
  }

  Table parseTable() {
    Table table;
    while (!accept('}')) {
      std::string key = accept('"') ? parseString() : takeWhile([](int c) { return isalpha(c); });
      if (!accept(':')) throw Error("expected a colon");
      table[key] = parseValue();
      accept(',');
    }
    return table;
  }

  const char *at_, *end_;
};

const Value *lookup(const Table &table, const std::string &key) {
  auto found = table.find(key);
  return found == table.end() ? nullptr : found->second.get();
}

int checkPorts(const Table &table) {
  const Value *ports = lookup(table, "ports");
  if (!ports) return 0;
  if (!ports->is<List>()) throw Error("ports must be a list");
  int privileged = 0;
  for (const auto &port : ports->as<List>()) {
    // BUG port_type: an element need not be a number
    if (port->as<int>() < 1024) ++privileged;
  }
  return privileged;
}

int checkWorkers(const Table &table) {
  const Value *workers = lookup(table, "workers");
  if (!workers) return 1;
  // BUG workers_type: the setting need not be a number
  if (workers->as<int>() < 1) throw Error("workers must be positive");
  return workers->as<int>();
}

void checkTls(const Table &table) {
  const Value *tls = lookup(table, "tls");
  if (!tls || !tls->is<Table>()) return;
  const Value *key = lookup(tls->as<Table>(), "key");
  // BUG missing_key: the key may be absent
  if (!key->is<std::string>()) throw Error("the key must be a path");
}

void checkServer(const Value &server) {
  if (!server.is<Table>()) throw Error("a server must be a table");
  const Table &table = server.as<Table>();
  checkTls(table);
  int privileged = checkPorts(table);
  if (checkWorkers(table) > 64 && privileged) std::fprintf(stderr, "config: many root workers\n");
}

void checkRoot(const Value &root) {
  if (!root.is<List>()) return checkServer(root);
  for (const auto &server : root.as<List>()) checkServer(*server);
}

} // namespace config

extern "C" int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
  if (size == 0) return 0;
  const char *text = reinterpret_cast<const char *>(data);
  try {
    config::checkRoot(*config::Parser(text, text + size).parseValue());
  } catch (const config::Error &) {
  }
  return 0;
}
