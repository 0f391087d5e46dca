#include <nlohmann/json.hpp>

#include "loader/formats/records.hpp"

namespace gpushim::loader {
namespace {

using Json = nlohmann::json;

/// Hands each string in the top two levels of a document to `visit`, with the keys above it, until
/// that returns false. No tree is built, so a large or deeply nested record costs little.
class StringVisitor final : public nlohmann::json_sax<Json> {
 public:
  using Visit =
      std::function<bool(const std::string& outer, const std::string& inner, std::string&)>;
  explicit StringVisitor(Visit visit) : visit_(std::move(visit)) {}

  bool string(string_t& value) override { return depth_ > 2 || visit_(outer_, inner_, value); }
  bool key(string_t& name) override {
    if (depth_ == 1) outer_ = name;
    if (depth_ <= 2) inner_ = depth_ == 2 ? name : "";
    return true;
  }
  bool start_object(std::size_t /*size*/) override { return ++depth_ < deepest; }
  bool start_array(std::size_t /*size*/) override { return ++depth_ < deepest; }
  bool end_object() override { return --depth_ >= 0; }
  bool end_array() override { return --depth_ >= 0; }
  bool null() override { return true; }
  bool boolean(bool /*value*/) override { return true; }
  bool number_integer(number_integer_t /*value*/) override { return true; }
  bool number_unsigned(number_unsigned_t /*value*/) override { return true; }
  bool number_float(number_float_t /*value*/, const string_t& /*text*/) override { return true; }
  bool binary(binary_t& /*value*/) override { return true; }
  bool parse_error(std::size_t /*at*/, const std::string& /*token*/,
                   const Json::exception& /*error*/) override {
    return false;
  }

 private:
  static constexpr int deepest = 64;
  Visit visit_;
  std::string outer_, inner_;
  int depth_ = 0;
};

void visit_json_strings(std::string_view json, StringVisitor::Visit visit) {
  if (json.empty()) return;
  StringVisitor visitor(std::move(visit));
  Json::sax_parse(json.begin(), json.end(), &visitor);
}

}  // namespace

CondaRecord read_conda_record(std::string_view json) {
  CondaRecord record;
  visit_json_strings(json,
                     [&](const std::string& key, const std::string& /*inner*/, std::string& value) {
                       if (key != "files" && key != "depends")
                         return record.files.empty() || record.depends.empty();
                       (key == "files" ? record.files : record.depends).push_back(std::move(value));
                       return true;
                     });
  return record;
}

Version read_toolkit_version(std::string_view json, std::string_view key) {
  Version version;
  visit_json_strings(json,
                     [&](const std::string& outer, const std::string& inner, std::string& value) {
                       if (outer == key && inner == "version") version = Version::leading(value);
                       return version.empty();
                     });
  return version;
}

}  // namespace gpushim::loader
