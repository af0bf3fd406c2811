#include "cli/revision.h"

#include <fmt/core.h>

#include <algorithm>
#include <map>

#include "init/tokens.h"
#include "support/files.h"
#include "support/hash.h"
#include "support/process.h"
#include "support/text.h"

namespace gpuexp::cli {
namespace {

// Hooks and `git rebase --exec` set GIT_DIR alone, with which git takes whatever folder it runs in
// for the top of the work tree.
Finished run_git(Command command) {
  const bool names_both = !environment("GIT_DIR").empty() && !environment("GIT_WORK_TREE").empty();
  for (const std::string name : {"GIT_DIR", "GIT_WORK_TREE"}) {
    command.environment.push_back(name + '=');
    if (names_both) command.environment.back() += fs::absolute(environment(name.c_str()));
  }
  return run_command(command);
}

// Copies of the repositories' files at one revision, which are kept in the cache.
class RevisionCopies {
 public:
  explicit RevisionCopies(std::string name) : name_(std::move(name)) {}

  fs::path locate(const fs::path& path) {
    if (!located_.contains(path))
      located_[path] = fs::is_directory(path) ? locate_folder(path) : locate_source(path);
    for (const auto& [root, tree] : trees_) {
      if (!fs::exists(copy_of(tree))) copy_out(root, tree);  // the cache may have been deleted
    }
    if (wrappers_.contains(path) && !fs::exists(located_[path]))
      write_file(located_[path], wrappers_[path]);
    return located_[path];
  }

 private:
  static fs::path copy_of(const std::string& tree) {
    return cache_directory() / (tree + ".checkout");
  }

  // A revision is one of the repository that the command runs in, so a source in a submodule of
  // that repository is taken from the commit that the submodule was at.
  fs::path locate_source(const fs::path& source) {
    const fs::path file = fs::weakly_canonical(source);
    const Finished top = run_git({{"git", "rev-parse", "--show-toplevel"}, file.parent_path()});
    if (!top.ok)
      throw InputError(
          fmt::format("--against needs {} in a git repository; commit it to one first\n{}",
                      file.string(), trim(top.output)));
    fs::path root(trim(top.output));
    while (*fs::current_path().lexically_relative(root).begin() == "..") {
      const Finished above =
          run_git({{"git", "rev-parse", "--show-superproject-working-tree"}, root});
      if (!above.ok || trim(above.output).empty()) break;
      root = trim(above.output);
    }
    if (!trees_.contains(root)) copy_out(root, trees_.emplace(root, tree_of(root)).first->second);
    const auto in_copy = [&](const fs::path& now) {
      return copy_of(trees_[root]) / now.lexically_relative(root);
    };
    const auto is_there = [&](const fs::path& now) { return fs::exists(in_copy(now)); };
    // A new file that includes older ones is a wrapper around them, and is taken as it is now.
    if (is_there(file) || !fs::is_regular_file(file) ||
        std::ranges::none_of(init::included_by(file, {}), is_there))
      return in_copy(file);
    const std::string& text = wrappers_[source] = read_file(file);
    return in_copy(file).replace_filename(hash_of(text) + '-' + file.filename().string());
  }

  // A folder of headers that the revision does not hold stays as it is now.
  fs::path locate_folder(const fs::path& folder) const {
    for (const auto& [root, tree] : trees_) {
      const fs::path inside = fs::canonical(folder).lexically_relative(root);
      const fs::path copy = copy_of(tree) / inside;
      if (*inside.begin() != ".." && fs::exists(copy) && !fs::is_empty(copy)) return copy;
    }
    return folder;
  }

  std::string tree_of(const fs::path& root) const {
    const Finished found = run_git(
        {{"git", "rev-parse", "--verify", "--quiet", "--end-of-options", name_ + "^{tree}"}, root});
    if (!found.ok)
      throw InputError(
          fmt::format("--against: {} has no revision '{}'; {}", root.string(), name_,
                      name_.ends_with(".jsonl")
                          ? "to compare saved results, write: gpuexp compare OLD.jsonl NEW.jsonl"
                          : "give a commit, branch or tag that `git log --all` shows there; commit "
                            "or fetch it first if it is missing"));
    return std::string(trim(found.output));
  }

  void copy_out(const fs::path& root, const std::string& tree) const {
    const fs::path copy = copy_of(tree);
    if (!fs::exists(copy)) {
      const ScratchDirectory scratch(cache_directory());
      check_out(root, tree, scratch.path() / "tree", scratch.path() / "index", false);
      std::error_code raced;  // another process may have made the same copy
      fs::rename(scratch.path() / "tree", copy, raced);
    }
    fs::last_write_time(copy, fs::file_time_type::clock::now());  // the cache prunes unused files
  }

  // Writes the files of a tree or commit into `to`, with each submodule at the commit that it
  // names.
  void check_out(const fs::path& repository, const std::string& tree, const fs::path& to,
                 const fs::path& index, bool is_submodule) const {
    const auto git = [&](std::vector<std::string> words) {
      Command command{std::move(words), repository, {"GIT_INDEX_FILE=" + index.string()}};
      if (is_submodule)
        command.environment.insert(command.environment.end(), {"GIT_DIR=", "GIT_WORK_TREE="});
      const Finished done = is_submodule ? run_command(command) : run_git(command);
      if (done.ok) return done.output;
      if (!is_submodule)
        throw MachineError(
            fmt::format("--against: git cannot copy out {}; mend what it says, and run again\n{}",
                        name_, trim(done.output)));
      throw InputError(fmt::format(
          "--against: at {}, the submodule {} was at commit {:.12}, which it does not have; run "
          "`git fetch` in it",
          name_, repository.string(), tree));
    };
    fs::create_directories(to);
    git({"git", "read-tree", tree});
    git({"git", "checkout-index", "--all", "--prefix=" + (to / "").string()});
    const std::string entries = git({"git", "ls-files", "--stage", "-z"});
    for (const std::string_view entry : split(entries, '\0')) {  // "MODE ID STAGE<tab>PATH"
      if (!entry.starts_with("160000 ")) continue;
      const fs::path path = entry.substr(entry.find('\t') + 1);
      if (!fs::exists(repository / path / ".git")) continue;  // no source can be using it now
      check_out(repository / path, std::string(split(entry, ' ')[1]), to / path, index, true);
    }
  }

  std::string name_;
  std::map<fs::path, std::string> trees_;  // the revision's tree in each repository
  std::map<fs::path, fs::path> located_;
  std::map<fs::path, std::string> wrappers_;  // their texts
};

}  // namespace

// Every plan of the run shares the copies, so a commit made meanwhile changes nothing.
plan::Revision git_revision(const std::string& name) {
  return {name, [copies = std::make_shared<RevisionCopies>(name)](const fs::path& path) {
            return copies->locate(path);
          }};
}

}  // namespace gpuexp::cli
