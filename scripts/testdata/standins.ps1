# Stands in for Windows' commands: passes each call to the test's machine.
function Invoke-Machine([string]$Command, [object[]]$Arguments) {
    $words = @($Command) + @(foreach ($argument in $Arguments) { $argument -join ',' })
    $client = [Net.Sockets.TcpClient]::new('127.0.0.1', $env:MACHINE_PORT)
    try {
        $stream = $client.GetStream()
        $stream.Write([Text.Encoding]::UTF8.GetBytes(($words -join "`t") + "`n"))
        $code, $text = [IO.StreamReader]::new($stream).ReadLine().Split("`t", 2)
    } finally { $client.Dispose() }
    if ($code -ne '0') { throw $text }
    if ($text) { ConvertFrom-Json $text }
}

foreach ($command in 'Get-Service', 'Set-Service', 'Start-Service', 'Stop-Service', 'Get-CimInstance', 'Stop-Process',
    'Get-Item', 'Get-ItemProperty', 'Start-Sleep', 'Clear-DnsClientCache',
    'Get-ScheduledTask', 'Register-ScheduledTask', 'Start-ScheduledTask', 'Unregister-ScheduledTask') {
    $null = $ExecutionContext.InvokeProvider.Item.Set("function:script:$command", "Invoke-Machine $command `$args")
}

function New-ScheduledTaskAction { "$args" }
function New-ScheduledTaskTrigger { "$args" }
function New-ScheduledTaskSettingsSet { "$args" }
function New-ScheduledTaskPrincipal { "$args" }

function icacls.exe { $global:LASTEXITCODE = Invoke-Machine icacls.exe $args }

function Get-Acl {
    $acl = Invoke-Machine Get-Acl $args
    $acl.PSObject.Methods.Add([psscriptmethod]::new('GetOwner', { $this.Owner }))
    $acl.PSObject.Methods.Add([psscriptmethod]::new('GetAccessRules', { $this.Rules }))
    $acl
}

function Start-Process {
    $process = [pscustomobject]@{ Handle = 1; ExitCode = $null; Call = $args }
    $process.PSObject.Methods.Add([psscriptmethod]::new('WaitForExit', { $this.ExitCode = Invoke-Machine Start-Process $this.Call }))
    $process
}
