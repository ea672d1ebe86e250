// Swift's own BugReducerTester pass crashes on a call to the function that it is told about.
@inline(never) @_silgen_name("sentinel") public func sentinel() { print(1) }
@inline(never) @_silgen_name("caller") public func caller() { sentinel() }
