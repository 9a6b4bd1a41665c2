#pragma once

#include <optional>
#include <string>
#include <vector>

#include "check/imports/import_model.hpp"
#include "check/imports/model/observations.hpp"

// The result of an earlier check, in the cache of facts. Its key holds the hashes that the wheels'
// RECORDs list, and the roots. It is used only if every file and folder that the model looked at is
// still as it was, so an edit is always seen, and if the loader gives the same answers again.
//
// A venv that is being made has only its wheels' files. Its result is kept without the venv's path
// in the key, and so serves the next one with the same wheels.

namespace sw::check {

class StoredModel {
 public:
  StoredModel(const Installation& installation, const std::vector<Root>& roots);

  std::optional<ImportModel> find(const NativeHook& hook) const;
  // `outcomes` are the hook's answers, one for each load.
  void keep(const ImportModel& model, const std::vector<NativeOutcome>& outcomes,
            const model::Observations& observations) const;

 private:
  const Installation& installation_;
  std::string key_;
};

}  // namespace sw::check
