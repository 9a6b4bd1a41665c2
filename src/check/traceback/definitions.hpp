#pragma once

#include <string>

#include "check/installation.hpp"

// Questions about one class or function, which the text of its file answers.

namespace sw::check {

// Whether the file defines `owner`: a class, a function, or a method such as "Client.__init__".
bool defines(const Installation& installation, const std::string& file, const std::string& owner);
// Whether the class gives itself or its instances this attribute. Its bases are not looked at.
bool sets_member(const Installation& installation, const std::string& file,
                 const std::string& owner, const std::string& name);
// Unknown if the file does not define the function, or if that takes `**keywords`. A class stands
// for its `__init__`.
Answer takes_keyword(const Installation& installation, const std::string& file,
                     const std::string& owner, const std::string& name);

}  // namespace sw::check
