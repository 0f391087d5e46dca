#include "loader/machine/file_system.hpp"
#include "loader/machine/path.hpp"
#include "loader/text/strings.hpp"

namespace gpushim::loader {
namespace {

class Rooted final : public FileSystem {
 public:
  Rooted(std::shared_ptr<const FileSystem> host, Os host_os, std::string directory, Os os)
      : host_(std::move(host)), directory_(std::move(directory)), host_os_(host_os), os_(os) {}

  [[nodiscard]] Kind kind(const std::string& path) const override {
    return inside(path) ? host_->kind(on_host(path)) : Kind::missing;
  }
  [[nodiscard]] std::string link_target(const std::string& path) const override {
    return host_->link_target(on_host(path));
  }
  bool list(const std::string& path, const OnName& on_name) const override {
    return inside(path) && host_->list(on_host(path), on_name);
  }
  [[nodiscard]] std::unique_ptr<Bytes> open(const std::string& path) const override {
    return inside(path) ? host_->open(on_host(path)) : nullptr;
  }
  [[nodiscard]] std::string shortage() const override { return host_->shortage(); }

 private:
  [[nodiscard]] std::string_view top() const { return os_ == Os::windows ? "C:\\" : "/"; }

  [[nodiscard]] bool inside(const std::string& path) const {
    // A backslash in a Linux name would be a separator on a Windows host.
    const bool escapes = os_ != host_os_ && host_os_ == Os::windows && contains(path, "\\");
    return path.starts_with(top()) && !escapes;
  }

  [[nodiscard]] std::string on_host(std::string_view path) const {
    path.remove_prefix(top().size());
    return path::join(host_os_, directory_,
                      os_ == Os::windows ? replace_all(path, "\\", "/") : std::string(path));
  }

  std::shared_ptr<const FileSystem> host_;
  std::string directory_;
  Os host_os_, os_;
};

}  // namespace

std::shared_ptr<const FileSystem> rooted_file_system(std::shared_ptr<const FileSystem> host,
                                                     Os host_os, std::string directory, Os os) {
  return std::make_shared<Rooted>(std::move(host), host_os, std::move(directory), os);
}

}  // namespace gpushim::loader
