# Makes this Windows machine an HPC Pack compute node for as long as the script runs.
#
#   powershell.exe -NoProfile -NonInteractive -ExecutionPolicy Bypass -File hpcpack-node.ps1
#       -setupPath SETUP.EXE -headnode H1,H2 -sslthumbprint HEX
#
# Only the holder of task.lock starts or stops services. The task holds it for
# life; a watchdog outside the task keeps trying for it, and so learns of any death.
# See docs/node-scripts.md in hpcpool. Keep this file ASCII and PowerShell 5.1.
param([string]$setupPath, [string]$headnode, [string]$sslthumbprint, [switch]$watchdog)

$ErrorActionPreference = 'Stop'
$ProgressPreference = 'SilentlyContinue'

$LockWaitSeconds = 300
$WatchdogWaitSeconds = 60
$StopWaitSeconds = 30
$InstallerLingerSeconds = 1800
$InstallRetries = 5
$CheckSeconds = 5
$Restarts = 3

$BadArguments = 10; $MissingPrerequisite = 11; $IsHeadNode = 12; $BadCertificate = 13
$InstallerFailed = 14; $ServicesDown = 15; $NoWatchdog = 16; $HostBusy = 17
$NotOurs = 19; $TooLarge = 20; $OpenPlace = 21; $WrongName = 22

$CoreServices = 'HpcManagement', 'HpcNodeManager'
$NodeServices = $CoreServices + 'HpcMonitoringClient', 'HpcSoaDiagMon'
# The server and client components of HPC Pack 2019 and 2016.
$Products = '{A001F5CA-5D6A-4BDA-9885-36E7A8EBABCC}', '{C10E3B39-4D82-48D4-AB7C-BDF16FEEAD6D}',
    '{02985CCE-D7D5-40FF-9C81-6334523210F9}', '{186B7E1A-6C30-46AB-AB83-4AE925377838}'

# SYSTEM, Administrators, the stand-ins for an owner, TrustedInstaller, and a domain's administrators.
$AdministratorSid = '^S-1-(5-18|5-32-544|3-[04]|5-80-956008885-[\d-]+|5-21-[\d-]+-(500|512|519))$'

$WatchdogTask = 'hpcpool-node-watchdog'
# Not ProgramData, where any user could create the folder first and own what SYSTEM runs.
$StateDir = if ($watchdog) { $PSScriptRoot } else { [IO.Path]::Combine($env:ProgramFiles, 'hpcpool-node') }
$WatchdogCopy = [IO.Path]::Combine($StateDir, 'watchdog.ps1')
$InstallMarker = [IO.Path]::Combine($StateDir, 'install-unfinished')
# Holds the heads that hpcpool last installed HPC Pack for.
$Receipt = [IO.Path]::Combine($StateDir, 'installed-for')

function Write-Note([string]$Text) {
    [Console]::Out.WriteLine("hpcpack-node: $Text")
    if ($watchdog) {
        # A full disk must not keep the watchdog from its work.
        Add-Content -LiteralPath ([IO.Path]::Combine($StateDir, 'watchdog.log')) `
            -Value "$([DateTime]::UtcNow.ToString('u')) $Text" -ErrorAction SilentlyContinue
    }
}

function Exit-Task([int]$Code, [string]$Cause) {
    [Console]::Error.WriteLine("hpcpack-node: ERROR (exit $Code): $($Cause -replace '\p{Cc}', '?')")
    exit $Code
}

# Returns nothing if the lock is taken. Windows frees it when the process dies,
# however it dies, and children do not inherit it.
function Open-Lock([string]$Name) {
    try { [IO.File]::Open([IO.Path]::Combine($StateDir, $Name), 'OpenOrCreate', 'ReadWrite', 'None') }
    catch [IO.DirectoryNotFoundException] { throw }
    catch [IO.IOException] { $null }
}

function Wait-Lock([string]$Name, [double]$Seconds = [double]::PositiveInfinity) {
    $clock = [Diagnostics.Stopwatch]::StartNew()
    while (-not ($lock = Open-Lock $Name) -and $clock.Elapsed.TotalSeconds -lt $Seconds) { Start-Sleep -Seconds 1 }
    $lock
}

# --- Input

function Assert-Argument([object[]]$Unknown) {
    if ($Unknown) {
        Exit-Task $BadArguments "unknown argument '$($Unknown[0])': expected -setupPath, -headnode and -sslthumbprint"
    }
    if (-not $setupPath) { Exit-Task $BadArguments "-setupPath is missing: give the path of HPC Pack's setup.exe" }
    $name = '[A-Za-z0-9][A-Za-z0-9.-]*'
    if ($headnode -cnotmatch "^$name(,$name)*\z") {
        Exit-Task $BadArguments "-headnode '$headnode' must be host names joined by commas, with no ports or spaces"
    }
    if ($sslthumbprint -cnotmatch '^[0-9A-Fa-f]{40}\z') {
        Exit-Task $BadArguments "-sslthumbprint '$sslthumbprint' must be 40 hexadecimal digits"
    }
    foreach ($variable in 'HPCPOOL_NODE_EXTRA_CPUS', 'HPCPOOL_GIVEN_CPUS') {
        $value = [Environment]::GetEnvironmentVariable($variable)
        if ("$value" -notmatch '^[0-9]{0,9}\z') { Exit-Task $BadArguments "$variable '$value' must be a whole number" }
    }
}

function Get-HpcSetting { Get-ItemProperty -LiteralPath 'HKLM:\SOFTWARE\Microsoft\HPC' -ErrorAction SilentlyContinue }

# Windows cuts a computer's name to 15 characters.
function Format-ComputerName([string[]]$Hosts) { $Hosts -replace '\..*' -replace '^(.{15}).+', '$1' }

function Test-HeadNode {
    $headNames = @(Format-ComputerName ($headnode -split ','))
    ($headNames -contains $env:COMPUTERNAME) -or ((Get-HpcSetting).InstalledRole -contains 'HN') -or
        (Get-Service -Name 'HpcScheduler' -ErrorAction SilentlyContinue)
}

function Assert-Name {
    $offered = $env:HPCPOOL_HOST
    if (-not $offered -or (Format-ComputerName $offered) -eq $env:COMPUTERNAME) { return }
    Exit-Task $WrongName ("Mesos calls this machine $offered, but it would join the head as ${env:COMPUTERNAME}: " +
        "start its agent with --hostname=$env:COMPUTERNAME, or rename it")
}

# HPC Pack uses every CPU that it finds.
function Assert-Size {
    $given = $env:HPCPOOL_GIVEN_CPUS
    if (-not $given) { return }
    $cpus = [int](Get-CimInstance -ClassName Win32_ComputerSystem).NumberOfLogicalProcessors
    if ($cpus -le [int]$given + [int]$env:HPCPOOL_NODE_EXTRA_CPUS) { return }
    Exit-Task $TooLarge ("HPC Pack would use all $cpus CPUs of this machine, but Mesos gave ${given}: have the agent offer them all, " +
        "or keep it out of the pool. If its owner lets jobs use the rest, add HPCPOOL_NODE_EXTRA_CPUS=$($cpus - $given) to the pool's env")
}

# Returns the accounts, other than administrators, that own the path or have any of the rights to it.
function Get-OrdinaryHolder([string]$Path, [int]$Rights) {
    $acl = Get-Acl -LiteralPath $Path
    $sid = [Security.Principal.SecurityIdentifier]
    $rules = $acl.GetAccessRules($true, $true, $sid) | Where-Object {
        $_.AccessControlType -eq 'Allow' -and "$($_.PropagationFlags)" -notmatch 'InheritOnly' -and ([int]$_.FileSystemRights -band $Rights)
    }
    @("$($acl.GetOwner($sid))") + @($rules | ForEach-Object { "$($_.IdentityReference)" }) -notmatch $AdministratorSid
}

function Assert-Protected([string]$File) {
    # Generic all, take ownership, change permissions, delete a child; generic write, write, append.
    $control = 0x100C0040; $write = 0x40000006; $delete = 0x10000
    $path = [IO.Path]::GetFullPath($File)
    for ($depth = 0; $path; $depth++) {
        $parent = [IO.Path]::GetDirectoryName($path)
        $rights = $control
        # A program loads what lies beside it. Higher up, only swapping a folder does harm.
        if ($depth -le 1) { $rights += $write }
        if ($parent) { $rights += $delete }
        try { $holders = @(Get-OrdinaryHolder $path $rights) }
        catch { $holders = @(); Write-Note "cannot tell who may change ${path}: $_" }
        if ($holders) {
            Exit-Task $OpenPlace ("$($holders[0]), which is not an administrators' group, can change $path, and so ${File}: move it under " +
                "$env:ProgramFiles. Or, if that account has no need of it, check it and run: icacls `"$path`" /setowner *S-1-5-32-544; " +
                "icacls `"$path`" /inheritance:d; icacls `"$path`" /remove:g *$($holders[0])")
        }
        $path = $parent
    }
}

function Assert-Certificate {
    $path = "Cert:\LocalMachine\My\$sslthumbprint"
    $certificate = Get-Item -LiteralPath $path -ErrorAction SilentlyContinue
    if (-not $certificate.HasPrivateKey) {
        Exit-Task $BadCertificate "$path is missing or has no private key: import the cluster's PFX there"
    }
    if ($certificate.NotAfter -lt [DateTime]::Now) { Exit-Task $BadCertificate "$path has expired: renew it" }
}

function Initialize-StateDir {
    try {
        $null = [IO.Directory]::CreateDirectory($StateDir)
        # SYSTEM and Administrators only: whoever can read a lock can hold it.
        $null = icacls.exe $StateDir /inheritance:r /grant:r '*S-1-5-18:(OI)(CI)F' '*S-1-5-32-544:(OI)(CI)F'
        if ($LASTEXITCODE -ne 0) { throw "icacls exited with $LASTEXITCODE" }
    } catch {
        Exit-Task $MissingPrerequisite "cannot secure $StateDir ($_): run the Mesos agent as an administrator"
    }
}

# --- Services

function Get-NodeService { Get-Service -Name $NodeServices -ErrorAction SilentlyContinue }

# Returns whether every service ended up disabled and stopped.
function Stop-Node {
    $disabled = $true
    # Disabling comes first, or a service's recovery action could start it again.
    foreach ($service in Get-NodeService | Where-Object { $_.StartType -ne 'Disabled' }) {
        try { Set-Service -Name $service.Name -StartupType Disabled }
        catch { $disabled = $false; Write-Note "cannot disable $($service.Name): $_" }
    }
    for ($waited = 0; $waited -le $StopWaitSeconds + 5; $waited++) {
        $alive = @(Get-NodeService | Where-Object { $_.Status -ne 'Stopped' })
        if (-not $alive) { return $disabled }
        foreach ($service in $alive) {
            try {
                if ($waited -lt $StopWaitSeconds) { Stop-Service -Name $service.Name -Force -NoWait; continue }
                $id = (Get-CimInstance -ClassName Win32_Service -Filter "Name='$($service.Name)'").ProcessId
                if ($id) { Stop-Process -Id $id -Force }
            } catch { Write-Note "cannot stop $($service.Name) yet: $_" }
        }
        Start-Sleep -Seconds 1
    }
    $false
}

# --- Watchdog

function Test-Watchdog {
    $lock = Open-Lock 'watchdog.lock'
    if ($lock) { $lock.Dispose() }
    -not $lock
}

function Register-Watchdog {
    # A copy, because Mesos deletes sandboxes. No value of the task's is on its command line.
    [IO.File]::WriteAllBytes("$WatchdogCopy.new", [IO.File]::ReadAllBytes($PSCommandPath))
    if ([IO.File]::Exists($WatchdogCopy)) { [IO.File]::Replace("$WatchdogCopy.new", $WatchdogCopy, [NullString]::Value) }
    else { [IO.File]::Move("$WatchdogCopy.new", $WatchdogCopy) }
    $action = New-ScheduledTaskAction -Execute ([IO.Path]::Combine($PSHOME, 'powershell.exe')) `
        -Argument "-NoProfile -NonInteractive -ExecutionPolicy Bypass -File `"$WatchdogCopy`" -watchdog"
    # The repetition revives a watchdog that was killed together with the task.
    $triggers = (New-ScheduledTaskTrigger -AtStartup),
        (New-ScheduledTaskTrigger -Once -At ([DateTime]::Now) -RepetitionInterval ([TimeSpan]::FromMinutes(1)))
    $settings = New-ScheduledTaskSettingsSet -ExecutionTimeLimit ([TimeSpan]::Zero) -MultipleInstances IgnoreNew `
        -Priority 4 -StartWhenAvailable -AllowStartIfOnBatteries -DontStopIfGoingOnBatteries
    $null = Register-ScheduledTask -TaskName $WatchdogTask -Action $action -Trigger $triggers -Settings $settings `
        -Principal (New-ScheduledTaskPrincipal -UserId 'S-1-5-18' -LogonType ServiceAccount -RunLevel Highest) -Force
}

function Assert-Watchdog {
    if (Test-Watchdog) { return }
    try {
        Register-Watchdog
        $clock = [Diagnostics.Stopwatch]::StartNew()
        do {
            if ($clock.Elapsed.TotalSeconds -gt $WatchdogWaitSeconds) { throw "not running after $WatchdogWaitSeconds s" }
            # Repeated, because a start is ignored while the last instance is still exiting.
            Start-ScheduledTask -TaskName $WatchdogTask
            Start-Sleep -Seconds 1
        } until (Test-Watchdog)
    } catch {
        Exit-Task $NoWatchdog "cannot start the scheduled task ${WatchdogTask}: $_"
    }
    Write-Note 'watchdog armed'
}

function Invoke-Watchdog {
    $alive = Wait-Lock 'watchdog.lock'
    $sinceTask = $null
    while ($true) {
        $lock = Open-Lock 'task.lock'
        if (-not $lock) { $lock = Wait-Lock 'task.lock'; $sinceTask = $null }
        try {
            if (-not $sinceTask) {
                $sinceTask = [Diagnostics.Stopwatch]::StartNew()
                Write-Note 'the task has ended: stopping the services'
            }
            # Windows Installer works outside the task and may start services long after it.
            $linger = [IO.File]::Exists($InstallMarker) -and $sinceTask.Elapsed.TotalSeconds -lt $InstallerLingerSeconds
            if ((Test-HeadNode) -or ((Stop-Node) -and -not $linger)) {
                Unregister-ScheduledTask -TaskName $WatchdogTask -Confirm:$false -ErrorAction SilentlyContinue
                Write-Note 'the watchdog is done'
                # This lock goes first, or the next task could count on a watchdog that is leaving.
                $alive.Dispose()
                return
            }
        } catch {
            Write-Note "will try again: $_"
        } finally {
            $lock.Dispose()
        }
        Start-Sleep -Seconds $CheckSeconds
    }
}

# --- Installation

function Format-HeadList([string]$Heads) { ($Heads -split ',' -replace '\s' | Sort-Object -Unique) -join ',' }

function Test-Installation {
    $setting = Get-HpcSetting
    ((Format-HeadList $setting.ClusterConnectionString) -eq (Format-HeadList $headnode)) -and
        (-not $setting.SSLThumbprint -or $setting.SSLThumbprint -eq $sslthumbprint) -and
        @(Get-Service -Name $CoreServices -ErrorAction SilentlyContinue).Count -eq $CoreServices.Count
}

# A task leaves the services stopped and disabled, or else leaves its watchdog behind.
# A node of this cluster in that state needs no receipt: nobody else uses it.
function Assert-OwnInstallation {
    $found = Format-HeadList (Get-HpcSetting).ClusterConnectionString
    if (-not $found -and -not (Get-NodeService)) { return }
    # An installation that was cut short names no heads.
    $receipted = [IO.File]::Exists($Receipt) -and (-not $found -or $found -eq (Format-HeadList ([IO.File]::ReadAllText($Receipt))))
    if (-not $receipted -and -not (Test-Installation)) {
        Exit-Task $NotOurs ("hpcpool did not install the HPC Pack here, which is set up for '$found', another certificate or another role: " +
            'keep this machine out of the pool, or drain it and uninstall HPC Pack')
    }
    $inUse = @(Get-NodeService | Where-Object { $_.Status -ne 'Stopped' -or $_.StartType -eq 'Automatic' } | ForEach-Object { $_.Name })
    if ($inUse -and -not (Get-ScheduledTask -TaskName $WatchdogTask -ErrorAction SilentlyContinue)) {
        Exit-Task $NotOurs ('HPC Pack runs or starts at boot here, and not for hpcpool: keep this machine out of the pool, or drain it and run: ' +
            "Get-Service $($inUse -join ',') | Stop-Service -Force -PassThru | Set-Service -StartupType Disabled")
    }
}

# Runs an installer until it exits with one of the codes that mean success.
function Invoke-Installer([string]$Path, [string]$Arguments, [int[]]$Success) {
    for ($attempt = 1; ; $attempt++) {
        Assert-Watchdog
        Write-Note "running $Path $Arguments (attempt $attempt)"
        try { $process = Start-Process -FilePath $Path -ArgumentList $Arguments -NoNewWindow -PassThru }
        catch { Exit-Task $InstallerFailed "cannot run ${Path}: $_" }
        # PowerShell 5.1 loses the exit code unless the handle is read first.
        $null = $process.Handle
        $process.WaitForExit()
        $code = $process.ExitCode
        if ($code -eq 3010) { Write-Note 'the installer asks for a reboot: going on without one' }
        if ($Success -contains $code) { return }
        if ($code -eq 13818) {
            Exit-Task $BadCertificate "setup found certificate $sslthumbprint unsuitable (13818): check its key, usages and chain"
        }
        if ($attempt -gt $InstallRetries) {
            Exit-Task $InstallerFailed "$Path failed $attempt times, last with exit code ${code}: see HPC Pack's setup logs"
        }
        Write-Note "the installer exited with ${code}: retrying in $($attempt * 10) s"
        Start-Sleep -Seconds ($attempt * 10)
        Clear-DnsClientCache -ErrorAction SilentlyContinue
    }
}

function Install-Node {
    if (-not [IO.File]::Exists($setupPath)) {
        Exit-Task $MissingPrerequisite "there is no file at $setupPath, or the agent's account cannot see it: check -setupPath"
    }
    Assert-Protected $setupPath
    [IO.File]::WriteAllText($InstallMarker, '')
    if ((Get-HpcSetting).ClusterConnectionString -or (Get-NodeService)) {
        Write-Note 'removing an installation that is unfinished or does not match'
        $msiexec = [IO.Path]::Combine($env:SystemRoot, 'System32', 'msiexec.exe')
        # 1605: that product is not installed.
        foreach ($product in $Products) { Invoke-Installer $msiexec "/x $product /quiet /norestart" 0, 1605, 3010 }
    }
    [IO.File]::WriteAllText($Receipt, $headnode)
    Invoke-Installer ([IO.Path]::GetFullPath($setupPath)) `
        "-unattend -Quiet -ComputeNode:`"$headnode`" -SSLThumbprint:$sslthumbprint" 0, 3010
    if (-not (Test-Installation)) {
        Exit-Task $InstallerFailed "setup reported success, but this is no compute node of ${headnode}: uninstall HPC Pack here"
    }
    [IO.File]::Delete($InstallMarker)
}

# --- The task

function Watch-Node {
    $failures = 0
    $announced = $false
    while ($true) {
        Assert-Watchdog
        $down = @($services | Where-Object { (Get-Service -Name $_ -ErrorAction SilentlyContinue).Status -ne 'Running' })
        if (-not $down) {
            if (-not $announced) { Write-Note 'the node is running' }
            $failures = 0
        } elseif (++$failures -gt $Restarts) {
            Exit-Task $ServicesDown "$($down -join ', ') stayed down after $Restarts starts: see the Windows event log"
        }
        $announced = -not $down
        foreach ($name in $down) {
            Write-Note "starting $name"
            try { Start-Service -Name $name } catch { Write-Note "cannot start ${name}: $_" }
        }
        Start-Sleep -Seconds $CheckSeconds
    }
}

function Invoke-Task {
    if (Test-HeadNode) { Exit-Task $IsHeadNode 'this machine is a head node: stop offering it to the pool' }
    if (-not [Environment]::Is64BitProcess) { Exit-Task $MissingPrerequisite 'this needs the 64-bit powershell.exe' }
    Assert-Name
    Assert-Size
    Assert-Protected $PSCommandPath
    Assert-Certificate
    Initialize-StateDir
    $lock = Open-Lock 'task.lock'
    if (-not $lock) {
        Write-Note 'waiting for an earlier task or its watchdog'
        $lock = Wait-Lock 'task.lock' $LockWaitSeconds
    }
    if (-not $lock) { Exit-Task $HostBusy "an earlier task or its watchdog still holds this machine after $LockWaitSeconds s" }
    Assert-OwnInstallation
    try {
        Assert-Watchdog
        # The last task's watchdog may have lost the race for the lock, or been killed.
        if (-not (Stop-Node)) { Exit-Task $ServicesDown 'cannot stop and disable the services that were here before' }
        if (-not [IO.File]::Exists($InstallMarker) -and (Test-Installation)) {
            [IO.File]::WriteAllText($Receipt, $headnode)
            Write-Note "reusing the installation for $headnode"
        } else { Install-Node }
        $services = @(Get-NodeService | ForEach-Object { $_.Name })
        # Manual, so that a reboot does not bring them back.
        foreach ($name in $services) {
            try { Set-Service -Name $name -StartupType Manual } catch { Exit-Task $ServicesDown "cannot enable ${name}: $_" }
        }
        Watch-Node
    } finally {
        try { $null = Stop-Node } finally { $lock.Dispose() }
    }
}

if ($watchdog) { Invoke-Watchdog; exit 0 }
Assert-Argument $args
try { Invoke-Task } catch { Exit-Task 1 "unexpected failure at line $($_.InvocationInfo.ScriptLineNumber): $_" }
