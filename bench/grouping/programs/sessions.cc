// A session manager driven by lines of the form "command id argument".
#include <algorithm>
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <functional>
#include <iostream>
#include <map>
#include <memory>
#include <sstream>
#include <string>
#include <vector>

namespace {

enum class Severity { Info, Warning, Fatal };

class LogMessage {
public:
  LogMessage(Severity severity, const char *file, int line) : severity_(severity) {
    text_ << file << ':' << line << "] ";
  }
  ~LogMessage() {
    if (severity_ != Severity::Info) std::cerr << text_.str() << std::endl;
    if (severity_ == Severity::Fatal) std::abort();
  }
  std::ostream &stream() { return text_; }

private:
  Severity severity_;
  std::ostringstream text_;
};

#define LOG(severity) LogMessage(Severity::severity, __FILE__, __LINE__).stream()
#define CHECK(condition)                                                                           \
  if (!(condition)) LOG(Fatal) << "Check failed: " #condition " "

struct Message {
  explicit Message(std::string body) : body(std::move(body)) {}
  std::string body;
};

struct Session {
  explicit Session(int id) : id(id) {}
  ~Session() { delete draft; }
  void touch(long now) { lastSeen = now; }
  long idle(long now) const { return now - lastSeen; }

  int id;
  long lastSeen = 0;
  bool authenticated = false;
  Message *draft = nullptr;
  std::vector<std::string> sent;
};

class Manager {
public:
  void execute(const std::string &line) {
    std::istringstream words(line);
    std::string command, argument;
    int id = 0;
    words >> command >> id >> argument;
    ++now_;
    auto handler = handlers_.find(command);
    if (handler != handlers_.end()) handler->second(id, argument);
  }

  void report() const {
    if (active_) LOG(Info) << "idle for " << active_->idle(now_);
  }

private:
  Session *find(int id) {
    auto found = sessions_.find(id);
    return found == sessions_.end() ? nullptr : found->second.get();
  }

  void open(int id) {
    if (!find(id)) sessions_[id] = std::make_unique<Session>(id);
    active_ = find(id);
    active_->touch(now_);
  }

  void drop(int id) {
    // BUG stale_active: active_ may still point to the session
    sessions_.erase(id);
  }

  void expire(int limit) {
    std::vector<int> old;
    for (const auto &[id, session] : sessions_)
      if (session->idle(now_) > limit) old.push_back(id);
    std::for_each(old.begin(), old.end(), [this](int id) { drop(id); });
  }

  void ping() {
    if (active_) active_->touch(now_);
  }

  void login(int id, const std::string &password) {
    Session *session = find(id);
    // BUG login_unknown: there may be no such session
    session->touch(now_);
    session->authenticated = password == "secret";
  }

  void compose(int id, const std::string &body) {
    Session *session = find(id);
    if (!session) return;
    session->draft = new Message(body); // BUG draft_leak: an earlier draft is not deleted
  }

  void deliver(Session &session, const std::string &body) {
    CHECK(session.authenticated) << "session " << session.id;
    session.sent.push_back(body);
  }

  void send(int id) {
    Session *session = find(id);
    if (!session || !session->draft || !session->authenticated) return;
    deliver(*session, session->draft->body);
    delete session->draft;
    session->draft = nullptr;
  }

  void broadcast(const std::string &body) {
    // BUG broadcast_guests: sessions that have not logged in must be skipped
    for (auto &entry : sessions_) deliver(*entry.second, body);
  }

  void setMode(int id, const std::string &mode) {
    if (!find(id)) return;
    if (mode == "text" || mode == "binary")
      LOG(Info) << "session " << id << " uses " << mode;
    else
      LOG(Fatal) << "unknown mode " << mode; // BUG fatal_mode: a client's mistake is fatal
  }

  using Text = const std::string &;
  std::map<std::string, std::function<void(int, Text)>> handlers_ = {
      {"open", [this](int id, Text) { open(id); }},
      {"close", [this](int id, Text) { drop(id); }},
      {"expire", [this](int limit, Text) { expire(limit); }},
      {"ping", [this](int, Text) { ping(); }},
      {"login", [this](int id, Text password) { login(id, password); }},
      {"compose", [this](int id, Text body) { compose(id, body); }},
      {"send", [this](int id, Text) { send(id); }},
      {"broadcast", [this](int, Text body) { broadcast(body); }},
      {"mode", [this](int id, Text mode) { setMode(id, mode); }},
  };
  std::map<int, std::unique_ptr<Session>> sessions_;
  Session *active_ = nullptr;
  long now_ = 0;
};

} // namespace

extern "C" int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
  std::istringstream lines(std::string(data, data + size));
  Manager manager;
  for (std::string line; std::getline(lines, line);) manager.execute(line);
  manager.report();
  return 0;
}
