// Parses the input as JSON, and writes the value out again.
#include <cstdint>
#include <memory>

#include <json/json.h>

extern "C" int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
  const char *text = reinterpret_cast<const char *>(data);
  std::unique_ptr<Json::CharReader> reader(Json::CharReaderBuilder().newCharReader());
  Json::Value value;
  try {
    if (reader->parse(text, text + size, &value, nullptr))
      Json::writeString(Json::StreamWriterBuilder(), value);
  } catch (const Json::Exception &) { // it is nested too deeply
  }
  return 0;
}
