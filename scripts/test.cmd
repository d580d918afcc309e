@echo off
rem Installs what the tests need, then runs them. Arguments go to pytest.
"%~dp0bootstrap.cmd" test %*
