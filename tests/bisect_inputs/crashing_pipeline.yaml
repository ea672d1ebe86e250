---
name: Crashing
passes: ['"dce"', '"bug-reducer-tester"', '"simplify-cfg"']
...
