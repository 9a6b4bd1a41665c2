#pragma once

#include <string>

namespace sw {

enum class Verdict { Ok, Fails, Unknown };

}  // namespace sw
