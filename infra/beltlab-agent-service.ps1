# Makes the agent a Windows service, by Shawl. docs/agent.md says what to install first.
#Requires -RunAsAdministrator
$ErrorActionPreference = 'Stop'

$Service = 'beltlab-agent'
$Account = "NT SERVICE\$Service"  # Windows makes it. It has no password, and few rights.
$Programs = "$env:ProgramFiles\Beltlab"
$Data = "$Programs\data"  # In ProgramData, any user could have made the folder first.
$Config = "$Data\agent.toml"
$State = "$Data\state"

# PowerShell goes on after a program has failed.
function Invoke-Checked($Program, [string[]]$Arguments) {
    & $Program @Arguments
    if ($LASTEXITCODE -ne 0) { throw "$Program failed with status $LASTEXITCODE." }
}

foreach ($Needed in "$Programs\shawl.exe", "$Programs\agent\Scripts\beltlab.exe") {
    if (-not (Test-Path $Needed)) { throw "$Needed is missing. See docs/agent.md." }
}

# Every user can read a service's command line and environment, so tokens go in the TOML file.
# Its folder is closed to all but the system and administrators, named here in any language.
New-Item -ItemType Directory -Force $State | Out-Null
Invoke-Checked icacls.exe @(
    $Data, '/inheritance:r', '/grant:r', '*S-1-5-18:(OI)(CI)F', '*S-1-5-32-544:(OI)(CI)F'
)
if (-not (Test-Path $Config)) { New-Item -ItemType File $Config | Out-Null }

# The agent takes up to 8 s to end its threads. Some versions of `shawl add` leave out the quotes.
$CommandLine = @(
    "`"$Programs\shawl.exe`" run --name $Service --no-restart --stop-timeout 10000"
    "--log-dir `"$State\logs`" --env `"BELTLAB_HOME=$State`" --env PYTHONUTF8=1"
    "-- `"$Programs\agent\Scripts\beltlab.exe`" agent --config `"$Config`""
) -join ' '
# It may start only once it has its own account.
New-Service $Service -BinaryPathName $CommandLine -StartupType Manual | Out-Null
Invoke-Checked sc.exe @('config', $Service, 'start=', 'delayed-auto', 'obj=', $Account)
# Windows starts it again 10 s after any failure. Shawl would do so without a pause.
Invoke-Checked sc.exe @('failure', $Service, 'reset=', '0', 'actions=', 'restart/10000')
Invoke-Checked sc.exe @('failureflag', $Service, '1')
Invoke-Checked icacls.exe @($Data, '/grant', "${Account}:(OI)(CI)RX")
Invoke-Checked icacls.exe @($State, '/grant', "${Account}:(OI)(CI)M")

"Fill in $Config, with a token for each camera. Then run: Start-Service $Service"
